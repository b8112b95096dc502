//! A package's `build`, `lint` and `typecheck` scripts.

use autoland_model::check::Check;

use super::packages;
use super::script::Scripts;
use crate::runners::lint;
use crate::shell;
use crate::tree::{Tree, is_one_of};

const SCRIPTS: [(&str, &str); 3] =
    [("js-build", "build"), ("js-lint", "lint"), ("js-typecheck", "typecheck type-check")];

/// Words of a script that rewrites files, does not end, or reaches beyond the machine.
const UNFIT: &str = "--fix --write --apply --apply-unsafe -w --watch watch dev serve start nodemon \
    deploy publish migrate docker";

/// The lint checks for the package in `dir`. A workspace's own script stands for its members'.
pub(super) fn find(tree: &dyn Tree, dir: &str) -> Vec<Check> {
    let manager = packages::manager(tree, dir);
    let check = |(tool, names): (&str, &str)| {
        [packages::workspace_root(tree, dir), dir].into_iter().find_map(|dir| {
            let scripts = Scripts::in_tree(tree, dir);
            let run =
                packages::call(manager, names.split(' ').find(|it| scripts.get(it).is_some())?);
            let leads_to = scripts.reached_from(&run);
            leads_to.iter().all(|it| is_fit(it)).then(|| Check { leads_to, ..lint(tool, dir, run) })
        })
    };
    SCRIPTS.into_iter().filter_map(check).collect()
}

fn is_fit(script: &str) -> bool {
    let commands = shell::commands(script);
    // Tools such as `concurrently` take whole commands as one argument.
    let words = commands.iter().flat_map(|command| &command.words);
    !words.flat_map(|word| word.text.split([' ', ':', '='])).any(|word| is_one_of(word, UNFIT))
}
