//! A list in front matter: `a, b`, or `[a, b]`, or a line for each item.

/// The items of a field with this `value` and these lines `below` it.
pub(super) fn read(value: &str, below: &[String]) -> Vec<String> {
    let mut rest = value.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(value);
    let mut items = Vec::new();
    while !rest.is_empty() {
        rest = rest.trim_start();
        let quote = rest.chars().next().filter(|c| "\"'".contains(*c));
        let quoted = quote.and_then(|quote| rest[1..].find(quote)).map_or(0, |end| end + 1);
        let end = rest[quoted..].find(',').map_or(rest.len(), |comma| quoted + comma);
        items.push(&rest[..end]);
        rest = rest.get(end + 1..).unwrap_or_default();
    }
    items.extend(below.iter().filter_map(|line| line.trim().strip_prefix('-')));
    let items = items.into_iter().map(str::trim).filter(|item| !matches!(*item, "" | "~" | "null"));
    items.map(unquoted).filter(|item| !item.is_empty()).map(Into::into).collect()
}

pub(super) fn write(items: &[String]) -> String {
    let quoted =
        |item: &String| match item.chars().all(|c| c.is_alphanumeric() || " -_/".contains(c)) {
            true => item.clone(),
            false if item.contains('"') => format!("'{item}'"),
            false => format!("\"{item}\""),
        };
    format!("[{}]", items.iter().map(quoted).collect::<Vec<_>>().join(", "))
}

pub(super) fn unquoted(value: &str) -> &str {
    ['"', '\''].iter().find_map(|q| value.strip_prefix(*q)?.strip_suffix(*q)).unwrap_or(value)
}
