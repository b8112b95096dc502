//! Carries a step to a worker and its result back, each as a text that it does not read. The queues,
//! heartbeats and cancelling are Temporal's. See "Workers" in the design notes.

#[cfg(feature = "temporal")]
mod temporal;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use autoland_steps::Cancel;

/// A worker takes steps only from an engine that says the same.
pub const VERSION: &str = concat!("autoland ", env!("CARGO_PKG_VERSION"));

/// Connects to a server.
pub type Connect = fn(&Server) -> Result<Box<dyn Line>>;

/// `None` in a build without Temporal.
#[cfg(feature = "temporal")]
pub const CONNECT: Option<Connect> = Some(temporal::connect);
/// `None` in a build without Temporal.
#[cfg(not(feature = "temporal"))]
pub const CONNECT: Option<Connect> = None;

/// A server, and how to be known to it.
pub struct Server {
    /// Its host and port.
    pub address: String,
    /// The namespace to work in.
    pub namespace: String,
    /// Who is calling.
    pub caller: String,
    /// `None` for plain text.
    pub tls: Option<Tls>,
}

/// Certificates and keys are in PEM.
pub struct Tls {
    /// The authority that signed the server's certificate, if the system does not know it.
    pub authority: Option<Vec<u8>>,
    /// The caller's certificate, and its key.
    pub certificate: Option<(Vec<u8>, Vec<u8>)>,
    /// The caller's API key.
    pub api_key: Option<String>,
}

/// One try at one step.
pub struct Posting<'a> {
    /// No other try has it.
    pub id: &'a str,
    /// Who may take it.
    pub queue: &'a str,
    /// What to do.
    pub body: &'a str,
    /// How long it may stay on the queue.
    pub queue_time: Duration,
    /// How long its worker may be silent.
    pub patience: Duration,
    /// How long its worker may have it.
    pub time_limit: Duration,
}

/// How a try stands.
#[derive(Debug)]
pub enum Standing {
    /// No worker has begun it yet.
    Queued,
    /// A worker has it, and has told this many lines, of which these are the latest.
    /// `trouble` is what it cannot do just now.
    Running { worker: String, told: usize, lines: Vec<String>, trouble: Option<String> },
    /// A worker gave this result.
    Done { worker: String, body: String },
    /// A worker had no free slot, and gave it back.
    Declined,
    /// A worker of another version gave it back.
    Mismatched { worker: String, version: String },
    /// Its time on the queue ran out.
    Unclaimed,
    /// It was never posted, or the server has forgotten it.
    Unknown,
    /// Its worker fell silent, or had it for too long. The server takes no result for it any more.
    /// If it was not heard to begin, the server may have handed it to a worker that had already gone.
    Lost { worker: String, has_begun: bool },
    /// It was cancelled, with the worker that had begun it, if any.
    Cancelled { worker: Option<String> },
}

/// Does one step. `None` if that was cancelled.
pub type Handler = Arc<dyn Fn(&dyn Taken) -> Option<String> + Send + Sync>;

/// What one worker takes on.
pub struct Shift {
    /// Its slots, by kind.
    pub pools: Vec<Pool>,
    /// A queue that gets no steps, and the words with which it stays on that queue's list. A worker
    /// that is full polls no other, and would seem gone.
    pub roll: (String, String),
    /// What it does with each step.
    pub handler: Handler,
    /// Once this is cancelled, it takes no more steps, and ends with the last that it has.
    pub closing: Cancel,
}

/// Slots for one kind of step.
pub struct Pool {
    /// Steps at once.
    pub slots: usize,
    /// The queues that other workers take from too.
    pub shared: Vec<String>,
    /// A queue of this worker's alone. Its steps wait for a slot, and go before the others.
    pub own: String,
}

/// A try that a worker has taken.
pub trait Taken: Sync {
    /// What to do.
    fn body(&self) -> &str;
    /// Cancelled once the engine or the server gives the try up.
    fn cancel(&self) -> &Cancel;
    /// Says what the step is doing.
    fn tell(&self, line: &str);
    /// Says what the worker cannot do just now, or that this is over.
    fn report(&self, trouble: Option<String>);
    /// Whether the server says, just now, that it takes no result any more.
    fn is_given_up(&self) -> bool;
}

/// A connection. An error is the server's or the network's, and the call can be repeated.
pub trait Line: Send + Sync {
    /// Puts a try on its queue, unless it has been put there before.
    fn post(&self, posting: &Posting) -> Result<()>;
    /// How the try `id` stands, once it has ended or `time` has passed.
    fn wait(&self, id: &str, time: Duration) -> Result<Standing>;
    /// Asks the try `id` to end.
    fn cancel(&self, id: &str) -> Result<()>;
    /// The words of the workers that have been on the roll `queue` lately.
    fn roll(&self, queue: &str) -> Result<Vec<String>>;
    /// Takes steps until the shift is over.
    fn serve(&self, shift: Shift) -> Result<()>;
}
