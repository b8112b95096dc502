//! How orders reach a session: on loopback, one line of JSON each way for each connection.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::{Address, Order, Told};

/// In bytes. The longest text fits, however it is escaped.
const LONGEST_LINE: u64 = 2 << 20;
/// How long a client may stay silent, and how long it waits for a session to listen.
const PATIENCE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(20);

#[derive(Serialize, Deserialize)]
struct Request {
    token: String,
    order: Order,
}

/// Gives an order to the session at `address`, and waits a little for one that is still starting.
pub fn send(address: &Address, order: &Order) -> Result<Told> {
    let start = Instant::now();
    let stream = loop {
        match TcpStream::connect((Ipv4Addr::LOCALHOST, address.port)) {
            Err(_) if start.elapsed() < PATIENCE => thread::sleep(PAUSE),
            last => {
                break last.with_context(|| format!("no QA session at port {}", address.port))?;
            }
        }
    };
    write_line(&stream, &Request { token: address.token.clone(), order: order.clone() })?;
    let answer = read_line(&stream).context("the QA session gave no answer")?;
    ensure!(!answer.is_empty(), "the QA session ended without an answer");
    serde_json::from_slice(&answer).context("cannot read the QA session's answer")
}

/// The orders that came with the right token, in turn.
pub(crate) struct Inbox {
    port: u16,
    orders: Receiver<(Order, TcpStream)>,
    /// The order that has not been answered yet.
    current: Option<(Order, TcpStream)>,
    is_closed: Arc<AtomicBool>,
    listener: Option<JoinHandle<()>>,
}

impl Inbox {
    pub(crate) fn open(address: &Address) -> Result<Self> {
        let Address { port, token } = address.clone();
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .with_context(|| format!("cannot listen on port {port}"))?;
        let (sender, orders) = mpsc::channel();
        let is_closed = Arc::new(AtomicBool::new(false));
        let closed = Arc::clone(&is_closed);
        let listener = thread::spawn(move || {
            for stream in socket.incoming().take_while(|_| !closed.load(Ordering::SeqCst)) {
                let Ok(stream) = stream else {
                    thread::sleep(PAUSE);
                    continue;
                };
                let (token, sender) = (token.clone(), sender.clone());
                // A thread for each, so that a silent client keeps nobody else waiting.
                let _ = thread::Builder::new().spawn(move || admit(stream, &token, &sender));
            }
        });
        Ok(Self { port, orders, current: None, is_closed, listener: Some(listener) })
    }

    /// Waits for an order, and gives the same one until it is answered.
    pub(crate) fn order(&mut self) -> Result<Order> {
        let current = self.current.take().map_or_else(|| self.orders.recv(), Ok)?;
        Ok(self.current.insert(current).0.clone())
    }

    pub(crate) fn answer(&mut self, told: &Told) {
        if let Some((_, stream)) = self.current.take() {
            // A client that has gone is no reason to end the session.
            let _ = write_line(&stream, told);
        }
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::SeqCst);
        // Only a connection wakes the listener.
        if TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).is_ok() {
            let _ = self.listener.take().map(JoinHandle::join);
        }
    }
}

fn admit(stream: TcpStream, token: &str, orders: &Sender<(Order, TcpStream)>) -> Result<()> {
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    let line = read_line(&stream)?;
    let text = match serde_json::from_slice::<Request>(&line) {
        Ok(request) if request.token == token => return Ok(orders.send((request.order, stream))?),
        Ok(_) => "Refused: that is not this session's token.".to_owned(),
        Err(_) if line.len() as u64 == LONGEST_LINE => "Refused: the order is too long.".to_owned(),
        Err(error) => format!("Refused: that is no order ({error})."),
    };
    write_line(&stream, &Told { went_well: false, text })?;
    // Closing with input unread would reset the connection before the answer is read.
    io::copy(&mut (&stream).take(8 * LONGEST_LINE), &mut io::sink())?;
    Ok(())
}

fn read_line(stream: &TcpStream) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    BufReader::new(stream.take(LONGEST_LINE)).read_until(b'\n', &mut line)?;
    Ok(line)
}

fn write_line(mut stream: &TcpStream, message: &impl Serialize) -> Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(stream.write_all(&line)?)
}
