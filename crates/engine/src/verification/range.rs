//! Which commits to verify, and the commit whose settings they are held to.

use anyhow::Result;
use autoland_host::git::Repo;
use autoland_model::ids::Oid;
use autoland_model::message::TRAILER_PREFIX;
use autoland_model::verification::Commit;

use crate::Refusal;

const UPSTREAM: &str = "@{upstream}";
const DEEPEN: &str = "this clone is shallow: fetch the rest with `git fetch --unshallow`";

pub(super) struct Range {
    /// For people.
    pub(super) description: String,
    /// Parents first.
    pub(super) commits: Vec<Commit>,
    /// `None` if nothing comes before the commits.
    pub(super) base: Option<Oid>,
    /// Whether the caller chose the base. If not, it may be the work of whoever made the commits.
    pub(super) is_base_chosen: bool,
}

impl Range {
    /// The range that was `typed`, or else the default.
    pub(super) fn find(repo: &Repo, typed: Option<&str>) -> Result<Self> {
        let range = match typed.map(|typed| (typed, typed.split_once(".."))) {
            Some((typed, Some((base, tip)))) => {
                Self::between(repo, typed.into(), resolve(repo, base)?, &resolve(repo, tip)?)?
            }
            Some((typed, None)) => {
                let commit = repo.read_commit(&resolve(repo, typed)?)?;
                let (description, base) = (typed.into(), commit.parents.first().cloned());
                Self { description, commits: vec![commit], base, is_base_chosen: false }
            }
            None => Self::by_default(repo)?,
        };
        range.commits.iter().try_for_each(|commit| require_parents(repo, commit))?;
        Ok(range)
    }

    fn between(repo: &Repo, description: String, base: Oid, tip: &Oid) -> Result<Self> {
        let commits = repo.commits_between(&base, tip)?;
        Ok(Self { description, commits, base: Some(base), is_base_chosen: true })
    }

    fn by_default(repo: &Repo) -> Result<Self> {
        let head = resolve(repo, "HEAD")?;
        if let Some(upstream) = commit_named(repo, UPSTREAM)
            && !repo.is_ancestor(&head, &upstream)?
        {
            let description = format!("what the upstream lacks ({}..HEAD)", upstream.short());
            return Self::between(repo, description, upstream, &head);
        }
        let claiming = repo.commits_saying(TRAILER_PREFIX, &head)?;
        let runs: Vec<_> =
            claiming.iter().filter_map(|it| Some((it, it.trailers()?.run))).collect();
        let Some((_, run)) = runs.last() else {
            if repo.is_shallow()? {
                return Err(Refusal::error("there is no commit of autoland's in reach", DEEPEN));
            }
            let description = "the latest run, but this branch has none".into();
            return Ok(Self {
                description,
                commits: Vec::new(),
                base: None,
                is_base_chosen: false,
            });
        };
        let (first, _) = runs.iter().find(|(_, its)| its == run).expect("the last is one");
        require_parents(repo, first)?;
        let Some(base) = first.parents.first() else {
            let message = format!("the run {run} claims {}, which has no parent", first.id.short());
            return Err(Refusal::error(message, "name the commits to verify, as BASE..TIP"));
        };
        // Up to HEAD, so that a later commit whose trailers cannot be read is not passed over.
        let description =
            format!("the latest run, {run}, and what follows ({}..HEAD)", base.short());
        Ok(Self { is_base_chosen: false, ..Self::between(repo, description, base.clone(), &head)? })
    }
}

fn commit_named(repo: &Repo, name: &str) -> Option<Oid> {
    // For some names that mean nothing, git fails instead of saying no. It resolves `^name` too.
    repo.resolve(&format!("{name}^{{commit}}")).ok().flatten().filter(|id| !id.0.starts_with('^'))
}

/// As in git, an empty side of a range means `HEAD`.
fn resolve(repo: &Repo, name: &str) -> Result<Oid> {
    let name = if name.is_empty() { "HEAD" } else { name };
    let usage = "give one commit, or a range such as origin/main..HEAD";
    let hint = if repo.is_shallow()? { DEEPEN } else { usage };
    commit_named(repo, name)
        .ok_or_else(|| Refusal::error(format!("there is no commit `{name}`"), hint))
}

fn require_parents(repo: &Repo, commit: &Commit) -> Result<()> {
    match repo.lacks_parents(commit)? {
        true => {
            Err(Refusal::error(format!("the parent of {} is missing", commit.id.short()), DEEPEN))
        }
        false => Ok(()),
    }
}
