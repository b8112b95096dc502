//! The cookies of one flow. There is only one host, so domains play no part.

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

const MAX_COOKIES: usize = 100;
const SECONDS_IN_A_YEAR: u64 = 31_556_952;

/// Values by path and name.
#[derive(Default)]
pub(super) struct Cookies(BTreeMap<(String, String), String>);

impl Cookies {
    /// Obeys the value of a `Set-Cookie` header.
    pub(super) fn set(&mut self, line: &str) {
        let mut pairs = line.split(';').filter_map(|pair| pair.trim().split_once('='));
        let Some((name, value)) = pairs.next() else { return };
        let attribute = |wanted: &str| {
            pairs.clone().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, it)| it)
        };
        let is_over = match attribute("max-age") {
            Some(seconds) => seconds.parse::<i64>().is_ok_and(|seconds| seconds <= 0),
            None => attribute("expires").is_some_and(is_in_a_past_year),
        };
        let key = (attribute("path").unwrap_or("/").to_owned(), name.to_owned());
        if is_over || value.is_empty() {
            self.0.remove(&key);
        } else if self.0.len() < MAX_COOKIES || self.0.contains_key(&key) {
            self.0.insert(key, value.to_owned());
        }
    }

    /// The value of the `Cookie` header for `route`, if any cookie goes there.
    pub(super) fn header(&self, route: &str) -> Option<String> {
        let covers = |path: &str| {
            let rest = route.strip_prefix(path.trim_end_matches('/'));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let sent = self.0.iter().filter(|((path, _), _)| covers(path));
        let pairs: Vec<_> = sent.map(|((_, name), value)| format!("{name}={value}")).collect();
        (!pairs.is_empty()).then(|| pairs.join("; "))
    }
}

/// The year is enough: servers delete a cookie with a date long past.
fn is_in_a_past_year(date: &str) -> bool {
    let seconds = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    // A day's margin makes up for leap years.
    let this_year = 1970 + seconds.saturating_sub(86_400) / SECONDS_IN_A_YEAR;
    let mut years = date.split([' ', '-']).filter(|word| word.len() == 4);
    years.any(|year| year.parse::<u64>().is_ok_and(|year| year < this_year))
}
