//! Holds each crate's modules to importing one way. Cargo does that for the crates.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

use crate::tools;

/// Each top-level module, with those that it names.
type Graph = BTreeMap<String, BTreeSet<String>>;

/// `files` are the crates' sources, such as `crates/model/src/run/mod.rs`.
pub(crate) fn check(files: &[String]) -> Result<()> {
    let mut crates = BTreeMap::<&str, Graph>::new();
    for file in files {
        let Some((name, within)) = file.split_once("/src/") else { continue };
        let text = std::fs::read_to_string(tools::root().join(file))?;
        let source = text.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default();
        let module = first_word(within);
        let code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
        let paths = code.flat_map(|line| line.split("crate::").skip(1));
        let named = paths.map(first_word).filter(|it| *it != module);
        crates.entry(name).or_default().entry(module.clone()).or_default().extend(named);
    }
    for (name, mut graph) in crates {
        // What is left once every module without imports or importers has gone lies on a cycle.
        while let Some(end) = graph.keys().find(|module| is_at_an_end(&graph, module)).cloned() {
            graph.remove(&end);
        }
        if !graph.is_empty() {
            bail!("in {name}, these modules import in a circle: {:?}", graph.keys());
        }
    }
    Ok(())
}

fn is_at_an_end(graph: &Graph, module: &str) -> bool {
    graph[module].iter().all(|named| !graph.contains_key(named))
        || graph.values().all(|named| !named.contains(module))
}

fn first_word(text: &str) -> String {
    text.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect()
}
