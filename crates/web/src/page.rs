//! The page, with its style and its script inside.

use std::io;

use serde_json::Value;

const STYLE: &str = include_str!("../assets/style.css");
/// They share one scope.
const SCRIPT: &str = concat!(
    include_str!("../assets/dom.js"),
    include_str!("../assets/data.js"),
    include_str!("../assets/steering.js"),
    include_str!("../assets/overview.js"),
    include_str!("../assets/graph.js"),
    include_str!("../assets/timeline.js"),
    include_str!("../assets/item.js"),
    include_str!("../assets/inbox.js"),
    include_str!("../assets/app.js"),
);

/// 128 bits that nobody can guess, in hex.
pub(crate) fn secret() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_be_bytes(bytes)))
}

/// A page that needs no server. `answers` has each view, by its name and that of its subject.
pub fn report(answers: &Value) -> io::Result<String> {
    page(answers, "'none'")
}

/// Whether `file` is an earlier [`report`], or has nothing to lose.
pub fn is_report(file: &[u8]) -> bool {
    file.is_empty() || String::from_utf8_lossy(file).contains("\n<script id=\"answers\"")
}

/// `reach` is where its script may send requests.
pub(crate) fn page(answers: &Value, reach: &str) -> io::Result<String> {
    let nonce = secret()?;
    // No `<` is left that could end the element.
    let answers = answers.to_string().replace('<', "\\u003c");
    Ok(format!(
        include_str!("../assets/page.html"),
        nonce = nonce,
        reach = reach,
        style = STYLE,
        answers = answers,
        script = SCRIPT
    ))
}
