//! Why an expectation does not hold in the tab, if it does not.

use autoland_model::text::one_line;

use super::downloads::Download;
use super::screen::Screen;
use crate::phrase::has_phrase;

/// The miss of expecting `text`, or its absence, on the page and among the downloads.
pub(super) fn unmet(
    screen: &Screen,
    downloads: &[Download],
    text: &str,
    absent: bool,
) -> Option<String> {
    let has_it = |it: &&Download| it.start.iter().chain([&it.name]).any(|it| has_phrase(it, text));
    if let Some(Download { name, .. }) = downloads.iter().find(has_it) {
        return absent.then(|| format!("{text:?} is in the download {name:?}"));
    }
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

/// The same in the download or the field `target`.
pub(super) fn unmet_in(
    screen: &Screen,
    downloads: &[Download],
    target: &str,
    text: &str,
    absent: bool,
) -> Option<String> {
    let content = match (downloads.iter().find(|it| it.name == target), screen.field(target)) {
        (Some(Download { start: Some(start), .. }), _) => start,
        (Some(_), _) => return Some(format!("the download {target:?} is no text")),
        (None, Ok(field)) => &field.content,
        (None, Err(why)) => return Some(why),
    };
    let problem = if absent { "is still in" } else { "is not in" };
    (has_phrase(content, text) == absent)
        .then(|| format!("{text:?} {problem} {target:?}, which holds {:?}", one_line(content, 300)))
}
