//! The time, as events carry it.

use autoland_model::ids::Millis;

pub(crate) fn now() -> Millis {
    jiff::Timestamp::now().as_millisecond()
}
