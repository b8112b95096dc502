//! The run's status, kept beside its events in the transactions that store them.

use anyhow::Result;
use autoland_model::event::Record;
use autoland_model::run::Run;
use autoland_model::status::{Overview, Row, Status, changed_rows};
use rusqlite::{Connection, OptionalExtension};

pub(crate) const TABLES: &str = "
    CREATE TABLE overview (only INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;
    CREATE TABLE items (position INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;
";

/// `run` is the state after `records`.
pub(crate) fn update(connection: &Connection, run: &Run, records: &[Record]) -> Result<()> {
    let items = run.board.items();
    let overview = serde_json::to_string(&Overview::of(run))?;
    connection.prepare_cached("REPLACE INTO overview VALUES (1, ?)")?.execute([overview])?;
    let mut drop_from = connection.prepare_cached("DELETE FROM items WHERE position >= ?")?;
    drop_from.execute([items.len() as i64])?;
    let mut replace = connection.prepare_cached("REPLACE INTO items VALUES (?, ?)")?;
    for position in changed_rows(run, records) {
        let row = serde_json::to_string(&Row::of(run, &items[position]))?;
        replace.execute((position as i64, row))?;
    }
    Ok(())
}

/// `None` before the first session.
pub(crate) fn read(connection: &Connection) -> Result<Option<Status>> {
    let snapshot = connection.unchecked_transaction()?;
    let overview = snapshot.query_row("SELECT body FROM overview", [], |row| row.get(0));
    let Some(overview): Option<String> = overview.optional()? else { return Ok(None) };
    let mut select = snapshot.prepare("SELECT body FROM items ORDER BY position")?;
    let items =
        select.query_and_then([], |row| Ok(serde_json::from_str(row.get_ref(0)?.as_str()?)?))?;
    Ok(Some(Status { items: items.collect::<Result<_>>()?, run: serde_json::from_str(&overview)? }))
}
