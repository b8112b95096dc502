//! What a step takes to its worker, and what it brings back.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use autoland_model::agent::{Fault, Reply};
use autoland_steps::Finished;
use fs_err as fs;

use super::depot::Stock;
use super::mail::{self, Answer, Commission, Envelope, File, Letter, Post, Request};
use super::trip::{Route, Trip};
use crate::Refusal;
use crate::jobs::piece::{Piece, Product};
use crate::jobs::vault::Vault;

/// A piece that is ready to post, with its commits on the remote.
pub(super) struct Packed {
    pub(super) route: Route,
    pub(super) envelope: Envelope,
    _stock: Vec<Arc<Stock>>,
}

impl Trip<'_> {
    pub(super) fn pack(&self, mut piece: Piece, route: &Route) -> Result<Packed> {
        let (shop, outbox) = (self.hand.shop, self.outbox);
        let commands = piece.commands()?;
        if shop.provisions.secrets.mask(&commands) != commands {
            return Err(Refusal::error(
                "a check or the app has the value of a secret in its command, and secrets do not go to workers",
                "have the command read a variable, and set that on the workers",
            ));
        }
        let (steps, pictures) = (shop.folder.steps(), shop.pictures());
        let mut paths = Vec::from_iter(piece.folder().map(|(folder, _)| folder));
        if let Piece::Call(summons) = &mut piece {
            fs::write(self.spool.prompt(), &summons.call.prompt)?;
            // Each machine has its own way to start the agent.
            (summons.call.agent.command, summons.call.agent.fallback) = (Vec::new(), None);
            for picture in pictures_in(&summons.call.prompt, &pictures) {
                paths.push(self.hand.within_steps(&picture)?);
            }
        }
        let files = paths.iter().map(|path| File::gather(&steps, path));
        for commit in piece.drafts() {
            *commit = outbox.depot.stand_in(commit)?;
        }
        let control = piece.check().and_then(|check| outbox.controls.of(&check.name));
        let commits =
            Vec::from_iter(piece.commits().into_iter().chain(control.iter().map(|it| &it.commit)));
        let stock = self.with_remote(|| outbox.depot.supply(&commits))?;
        let commission = Commission {
            run: outbox.run.clone(),
            job: self.hand.id,
            terms: self.hand.terms.clone(),
            tenancy: self.tenancy.cloned(),
            control,
            root: shop.repo.root().to_string_lossy().into_owned(),
            pictures: pictures.to_string_lossy().into_owned(),
            files: files.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect(),
            piece,
        };
        let letter = Letter::write(&Request::Work(Box::new(commission)), &shop.provisions.secrets)?;
        let envelope = self.with_remote(|| self.post_office().seal(&outbox.run, &letter))?;
        Ok(Packed { route: route.clone(), envelope, _stock: stock })
    }

    /// Stores what `worker` has sent. Its log replaces the lines from `log_from` on.
    pub(super) fn unpack(&self, worker: &str, body: &str, log_from: u64) -> Result<Product> {
        let (shop, secrets) = (self.hand.shop, &self.hand.shop.provisions.secrets);
        let envelope: Envelope = serde_json::from_str(body)?;
        let mut delivery =
            match mail::read(self.with_remote(|| self.post_office().open(&envelope))?)? {
                Answer::Done(delivery) => delivery,
                Answer::Unfit { message, hint } => {
                    let message = format!("on the worker {worker}, {}", secrets.mask(&message));
                    return Err(Refusal::error(message, secrets.mask(&hint)));
                }
            };
        // A mask would change what a test checks. The vault turns such a test away instead.
        let tests = delivery.folder.take_if(|(folder, _)| Vault::is_at(folder));
        let mut delivery: mail::Delivery = Letter::write(&delivery, secrets)?.read()?;
        if let Some(commit) = &delivery.code {
            self.with_remote(|| self.outbox.depot.collect(commit))?;
        }
        self.discard(&envelope);
        if let Some((folder, files)) = &tests.or(delivery.folder) {
            ensure!(files.iter().all(|file| file.is_in(folder)), "{worker} sent stray files");
            File::scatter(files, &shop.folder.steps(), Some(folder))?;
        }
        let [log, overflow] = &delivery.log;
        let mut file = self.open_log()?;
        file.set_len(log_from.min(file.metadata()?.len()))?;
        file.write_all(log.as_bytes())?;
        if !overflow.is_empty() {
            fs::write(self.spool.overflow(), overflow)?;
        }
        if let Finished::Agent(Reply {
            answer: Err(Fault::Unusable { message } | Fault::Limited { message, .. }),
            ..
        }) = &mut delivery.product.finished
        {
            *message = format!("on the worker {worker}: {message}");
        }
        Ok(delivery.product)
    }

    fn post_office(&self) -> Post<'_> {
        Post { repo: &self.hand.shop.repo, remote: &self.outbox.settings.remote }
    }

    pub(super) fn discard(&self, envelope: &Envelope) {
        if let Envelope::Parcel { commit, .. } = envelope {
            self.outbox.depot.discard(commit);
        }
    }
}

/// The files below `folder` that `prompt` names. The engine gives them plain names.
fn pictures_in(prompt: &str, folder: &Path) -> Vec<PathBuf> {
    let is_in_name = |c: char| c.is_alphanumeric() || "/-_.".contains(c);
    let named = prompt
        .split(&format!("{}/", folder.display()))
        .skip(1)
        .filter_map(|rest| {
            let name = rest.split(|c| !is_in_name(c)).next()?.trim_end_matches('.');
            (!name.contains("..") && !name.starts_with('/')).then(|| folder.join(name))
        })
        .collect::<std::collections::BTreeSet<_>>();
    named.into_iter().filter(|path| path.is_file()).collect()
}
