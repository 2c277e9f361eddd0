//! Tells the editor that a map is being made, and how far it has come.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering};

use lsp_server::{Connection, Message, Notification, Request};
use serde_json::{Value, json};

use crate::output::Listener;

pub struct Progress {
    send: Arc<dyn Fn(Message) + Send + Sync>,
    ids: AtomicI32,
    /// What the map that is being made is known by.
    token: AtomicI32,
}

fn notice(token: i32, value: Value) -> Message {
    Notification::new("$/progress".into(), json!({"token": format!("sm-{token}"), "value": value})).into()
}

impl Progress {
    /// It says nothing unless the editor `shows` progress.
    pub fn new(connection: &Connection, shows: bool) -> Self {
        let sender = shows.then(|| connection.sender.clone());
        let send = Arc::new(move |message| drop(sender.as_ref().map(|sender| sender.send(message))));
        Self { send, ids: AtomicI32::new(0), token: AtomicI32::new(0) }
    }

    /// The id for a request to the editor.
    pub fn next_id(&self) -> i32 {
        self.ids.fetch_add(1, Ordering::Relaxed)
    }

    /// Gives what is to hear of each mutant.
    pub fn begin(&self) -> Listener {
        let (token, send, shown) = (self.next_id(), self.send.clone(), AtomicU64::new(u64::MAX));
        self.token.store(token, Ordering::Relaxed);
        send(
            Request::new(
                token.into(),
                "window/workDoneProgress/create".into(),
                json!({"token": format!("sm-{token}")}),
            )
            .into(),
        );
        send(notice(
            token,
            json!({"kind": "begin", "title": "sm", "message": "running the tests", "percentage": 0}),
        ));
        Box::new(move |done, all| {
            let percentage = (100 * done / all.max(1)).min(100);
            if shown.swap(percentage, Ordering::Relaxed) != percentage {
                send(notice(
                    token,
                    json!({"kind": "report", "message": format!("{done} of {all} mutants"), "percentage": percentage}),
                ));
            }
        })
    }

    pub fn end(&self) {
        (self.send)(notice(self.token.load(Ordering::Relaxed), json!({"kind": "end"})));
    }
}
