//! The other host, to which the fake GitHub sends those who ask for a job's log.

use std::sync::Mutex;

use super::server::{Reply, Request};
use super::world::World;

pub(super) fn redirect(world: &World, job: &str) -> Option<Reply> {
    log(world, job)?;
    let mut reply = Reply::new(302, serde_json::Value::Null);
    reply.headers.insert("location", format!("{}/{job}?signed", world.logs_url));
    Some(reply)
}

pub(super) fn answer(world: &Mutex<World>, request: Request) -> Option<Reply> {
    let mut world = world.lock().unwrap();
    world.has_leaked |= request.headers.contains_key("authorization");
    let job = request.target.strip_prefix('/').and_then(|rest| rest.strip_suffix("?signed"));
    let Some(log) = job.and_then(|job| log(&world, job)) else {
        return Some(Reply::refusal(404, "Not Found"));
    };
    let lines = log.split_inclusive('\n').flat_map(|line| ["2026-01-01T00:00:00.0000000Z ", line]);
    Some(Reply::new(200, ["\u{feff}"].into_iter().chain(lines).collect::<String>().into()))
}

fn log<'a>(world: &'a World, job: &str) -> Option<&'a String> {
    world.logs.get(&world.check_run(job)?.key())
}
