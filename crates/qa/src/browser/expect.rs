//! Why an expectation does not hold in the tab, if it does not.

use autoland_model::text::one_line;

use super::screen::Screen;
use crate::phrase::has_phrase;

/// The miss of expecting `text`, or its absence, on the page.
pub(super) fn unmet(screen: &Screen, text: &str, absent: bool) -> Option<String> {
    let problem = match (screen.shows(text), absent) {
        (true, false) | (false, true) => return None,
        (true, true) => "is still shown".to_owned(),
        (false, false) => match screen.whereabouts(text) {
            Some(place) => format!("is not shown ({place})"),
            None => "is not shown".to_owned(),
        },
    };
    Some(format!("{text:?} {problem}; the page says: {}", screen.gist()))
}

/// The same in the field `target`.
pub(super) fn unmet_in(screen: &Screen, target: &str, text: &str, absent: bool) -> Option<String> {
    let content = match screen.field(target) {
        Ok(field) => &field.content,
        Err(why) => return Some(why),
    };
    let problem = if absent { "is still in" } else { "is not in" };
    (has_phrase(content, text) == absent)
        .then(|| format!("{text:?} {problem} {target:?}, which holds {:?}", one_line(content, 300)))
}
