//! Gives a parked item's work to a person, and takes it back.

use std::path::{Path, PathBuf};

use anyhow::Result;
use autoland_host::git::Repo;
use autoland_model::board::Item;
use autoland_model::event::Order;
use autoland_model::ids::Owner;
use autoland_model::run::Run;
use autoland_model::text::slug;

use crate::Refusal;
use crate::runs::StoredRun;

fn work<'a>(run: &'a Run, id: &str) -> Result<&'a Item> {
    run.work_to_take(id)
        .map_err(|message| Refusal::error(message, "`autoland status` lists the items"))
}

impl StoredRun {
    /// Checks the item `id` out in `folder`, or beside the project, and gives the place.
    pub fn take(&self, id: &str, folder: Option<PathBuf>) -> Result<PathBuf> {
        let (run, repo) = (self.state()?, self.repo());
        let Item { spec, task, .. } = work(&run, id)?;
        if let Some(earlier) =
            task.checkout.as_ref().filter(|it| folder.is_none() && Path::new(it).is_dir())
        {
            return Ok(earlier.into());
        }
        let beside = || format!("{}-{}", repo.root().display(), slug(id, 40)).into();
        let folder: PathBuf = folder.unwrap_or_else(beside);
        if folder.is_file() || folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Refusal::error(
                format!("{} is not empty", folder.display()),
                "name another folder with `--dir`",
            ));
        }
        let draft = task.draft();
        let commit = repo.commit(&repo.tree_of(&draft.work)?, &[&draft.base], &spec.title)?;
        repo.add_checkout(&folder, &commit)?;
        let folder = fs_err::canonicalize(folder)?;
        self.order(&Order::Take { item: id.to_owned(), folder: folder.to_string_lossy().into() })?;
        Ok(folder)
    }

    /// The order that hands back what is in the item's checkout, and that checkout.
    pub fn handing_back(&self, id: &str) -> Result<(Order, String)> {
        let run = self.state()?;
        let lost =
            || Refusal::error(format!("`{id}` is in no checkout"), "`autoland take` makes one");
        let folder = work(&run, id)?
            .task
            .checkout
            .clone()
            .filter(|it| Path::new(it).is_dir())
            .ok_or_else(lost)?;
        let is_it = |theirs: &Repo| {
            theirs.root() == Path::new(&folder) && theirs.git_dir() == self.repo().git_dir()
        };
        let theirs = Repo::discover(Path::new(&folder))?.filter(is_it).ok_or_else(lost)?;
        let litter = crate::trees::private_litter(theirs.root());
        let commit = theirs.snapshot(&litter, &tempfile::tempdir()?.path().join("index"))?;
        // Git could collect it before an engine comes.
        self.repo().keep(&run.work_ref(&Owner::Item(id.to_owned())), &commit)?;
        Ok((Order::HandBack { item: id.to_owned(), commit }, folder))
    }
}
