//! The journal: a run's events, and the orders that other processes leave for its engine.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use autoland_model::event::{Event, Order, Record};
use autoland_model::run::Run;
use autoland_model::status::Status;
use rusqlite::{Connection, OpenFlags};

use crate::{EngineLock, RunFolder, status};

/// The version of the tables and of the JSON in them, kept as SQLite's `user_version`.
const FORMAT: u32 = 1;

const TABLES: &str = "
    CREATE TABLE events (seq INTEGER PRIMARY KEY, at INTEGER NOT NULL, event TEXT NOT NULL) STRICT;
    CREATE TABLE orders (seq INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;
";

/// An open journal.
#[derive(Debug)]
pub struct Journal {
    connection: Connection,
    path: PathBuf,
}

impl RunFolder {
    /// Makes the journal, whole or not at all, with its first event.
    pub fn create(&self, _: &EngineLock, first: &Record) -> Result<Journal> {
        let draft = self.folder.join("journal.new");
        // An earlier start that came to nothing may have left any of these.
        for name in [
            "journal.sqlite",
            "journal.sqlite-wal",
            "journal.sqlite-shm",
            "journal.new",
            "journal.new-journal",
        ] {
            if self.folder.join(name).exists() {
                fs_err::remove_file(self.folder.join(name))?;
            }
        }
        let journal = Journal::connect(&draft, OpenFlags::SQLITE_OPEN_CREATE)?;
        journal.connection.execute_batch(&[TABLES, status::TABLES].concat())?;
        journal.connection.pragma_update(None, "user_version", FORMAT)?;
        insert(&journal.connection, first)?;
        journal.connection.pragma_update(None, "journal_mode", "WAL")?;
        drop(journal);
        fs_err::rename(draft, self.journal_path())?;
        self.open()
    }

    /// Opens the journal.
    pub fn open(&self) -> Result<Journal> {
        let path = self.journal_path();
        let opened = Journal::connect(&path, OpenFlags::empty()).and_then(|journal| {
            let format: u32 = journal.connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
            if format != FORMAT {
                bail!("it has format {format}, and this autoland reads format {FORMAT}; use the one that wrote it");
            }
            Ok(journal)
        });
        opened.with_context(|| format!("cannot open the journal {}", path.display()))
    }
}

impl Journal {
    fn connect(path: &Path, flags: OpenFlags) -> Result<Self> {
        let connection =
            Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.busy_timeout(Duration::from_secs(30))?;
        // An event must survive a power cut, since its effect may.
        connection.pragma_update(None, "synchronous", "FULL")?;
        Ok(Self { connection, path: path.to_owned() })
    }

    /// Stores the events of one decision, all or none. `run` is the state after them.
    pub fn append(&mut self, _: &EngineLock, run: &Run, records: &[Record]) -> Result<()> {
        let mut store = || -> Result<()> {
            let transaction = self.connection.transaction()?;
            records.iter().try_for_each(|record| insert(&transaction, record))?;
            status::update(&transaction, run, records)?;
            Ok(transaction.commit()?)
        };
        store().with_context(|| format!("cannot write the journal {}", self.path.display()))
    }

    /// Hands over each event after the one numbered `after`, and returns the last one's number.
    pub fn read(&self, after: i64, mut each: impl FnMut(Record) -> Result<()>) -> Result<i64> {
        let mut select = self
            .connection
            .prepare_cached("SELECT seq, at, event FROM events WHERE seq > ? ORDER BY seq")?;
        let mut rows = select.query([after])?;
        let mut last = after;
        while let Some(row) = rows.next()? {
            last = row.get(0)?;
            let event = serde_json::from_str(row.get_ref(2)?.as_str()?);
            let event = event
                .with_context(|| format!("event {last} of {} is damaged", self.path.display()))?;
            each(Record { at: row.get(1)?, event })?;
        }
        Ok(last)
    }

    /// The run as its events leave it.
    pub fn replay(&self) -> Result<Run> {
        self.catch_up(None)
    }

    /// The same, going on from `run` if that is an earlier replay.
    pub fn catch_up(&self, mut run: Option<Run>) -> Result<Run> {
        let after = run.as_ref().map_or(0, |run| run.events);
        self.read(after, |record| fold(&mut run, record).map(drop))?;
        run.with_context(|| format!("the journal {} is empty", self.path.display()))
    }

    /// Where the run stands, with no replay. `None` if no engine has had it.
    pub fn status(&self) -> Result<Option<Status>> {
        status::read(&self.connection)
            .with_context(|| format!("cannot read the journal {}", self.path.display()))
    }

    /// Leaves an order for the run's engine, or for the next one.
    pub fn leave_order(&self, order: &Order) -> Result<()> {
        self.connection
            .execute("INSERT INTO orders (body) VALUES (?)", [serde_json::to_string(order)?])?;
        Ok(())
    }

    /// The orders after the row `after`, with their rows.
    pub fn orders(&self, after: i64) -> Result<Vec<(i64, Order)>> {
        let mut select = self
            .connection
            .prepare_cached("SELECT seq, body FROM orders WHERE seq > ? ORDER BY seq")?;
        let rows = select.query_map([after], |row| Ok((row.get(0)?, row.get::<_, String>(1)?)))?;
        rows.map(|row| {
            row.map_err(Into::into).and_then(|(seq, body)| Ok((seq, serde_json::from_str(&body)?)))
        })
        .collect()
    }
}

fn insert(connection: &Connection, Record { at, event }: &Record) -> Result<()> {
    let mut insert = connection.prepare_cached("INSERT INTO events (at, event) VALUES (?, ?)")?;
    Ok(insert.execute((at, serde_json::to_string(event)?)).map(drop)?)
}

/// Applies `record` to `run`, which the first event brings into being.
pub fn fold(run: &mut Option<Run>, record: Record) -> Result<&Run> {
    match (run, record) {
        (Some(run), record) => {
            run.apply(&record);
            Ok(run)
        }
        (run @ None, Record { at, event: Event::RunStarted(charter) }) => {
            Ok(run.insert(Run::new(*charter, at)))
        }
        (None, _) => bail!("the journal does not begin with the start of a run"),
    }
}
