//! Labels and logins, which are the same in capitals and in small letters.

pub(crate) fn is_same(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

/// Those of `wanted` that are not among `present`, once each.
pub(crate) fn missing<'a>(
    wanted: impl IntoIterator<Item = &'a str>,
    present: &[String],
) -> Vec<&'a str> {
    let mut missing = Vec::new();
    for name in wanted.into_iter().map(str::trim).filter(|name| !name.is_empty()) {
        let mut known = present.iter().map(String::as_str).chain(missing.iter().copied());
        if !known.any(|known| is_same(known, name)) {
            missing.push(name);
        }
    }
    missing
}

/// Those of `logins` who are to be asked for a review.
pub(crate) fn to_ask<'a>(logins: &'a [String], author: &str, asked: &[String]) -> Vec<&'a str> {
    let logins = logins.iter().map(|login| login.trim().trim_start_matches('@'));
    missing(logins.filter(|login| !is_same(login, author)), asked)
}
