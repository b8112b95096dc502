//! When a usage limit ends. Codex's stream says so only in prose, in local time.

use jiff::ZonedDateTime;
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;

use crate::Env;
use crate::launch::variable;

/// The time zone of a process with the environment `env`.
pub(super) fn local_zone(env: &Env) -> Option<TimeZone> {
    let from_file = |path: &str| TimeZone::tzif("local", &fs_err::read(path).ok()?).ok();
    let Some(zone) = variable(env, "TZ") else {
        return from_file("/etc/localtime").or(Some(TimeZone::UTC));
    };
    let zone = zone.to_str()?.trim_start_matches(':');
    TimeZone::get(zone).or_else(|_| TimeZone::posix(zone)).ok().or_else(|| from_file(zone))
}

/// Reads "try again at Mar 17th, 2030 5:46 PM." or, for today, "try again at 5:46 PM.", and gives
/// seconds since the epoch.
pub(super) fn resets_at(message: &str, now: &ZonedDateTime) -> Option<i64> {
    let (_, rest) = message.rsplit_once("again at ")?;
    let when = rest.split('.').next()?;
    let local = match when.split_once(", ") {
        Some((day, year_and_time)) => {
            let day = day.trim_end_matches(char::is_alphabetic);
            DateTime::strptime("%b %d %Y %I:%M %p", format!("{day} {year_and_time}")).ok()?
        }
        None => now.date().to_datetime(Time::strptime("%I:%M %p", when).ok()?),
    };
    // The seconds are cut off, so only the end of that minute is sure to be late enough.
    Some(now.time_zone().to_timestamp(local).ok()?.as_second() + 60)
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    fn reset_five_hours_west(message: &str) -> Option<String> {
        let zone = local_zone(&Env::from([("TZ".into(), "EST5".into())])).unwrap();
        let now = "2030-03-02T01:00:00Z".parse::<Timestamp>().unwrap().to_zoned_datetime(zone);
        Some(Timestamp::from_second(resets_at(message, &now)?).unwrap().to_string())
    }

    #[test]
    fn a_date_is_read_in_the_agents_zone() {
        let reset = reset_five_hours_west("Upgrade, or try again at Aug 3rd, 2030 5:46 PM.");
        assert_eq!(reset.unwrap(), "2030-08-03T22:47:00Z");
    }

    #[test]
    fn a_bare_time_is_on_the_local_day() {
        assert_eq!(reset_five_hours_west("Try again at 9:05 PM.").unwrap(), "2030-03-02T02:06:00Z");
    }

    #[test]
    fn other_words_give_no_time() {
        assert_eq!(reset_five_hours_west("Try again later."), None);
        assert_eq!(reset_five_hours_west("Try again at your leisure."), None);
    }
}
