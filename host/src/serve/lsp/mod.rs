//! The language server, over standard input and output. It maps the files on disk, and so after each save.

mod actions;
mod progress;
mod transport;
mod views;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{
    DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument, LogMessage, Notification as Notice,
    PublishDiagnostics, ShowMessage,
};
use lsp_types::request::{
    CodeActionRequest, CodeLensRefresh, CodeLensRequest, ExecuteCommand, Request as Question,
};
use lsp_types::{
    InitializeParams, LogMessageParams, MessageType, PublishDiagnosticsParams, ShowMessageParams, Url,
};
use progress::Progress;
use serde_json::{Value, json};
use signal_hook::consts::SIGINT;
use sm_engine::lock;
use sm_model::{Module, Survey};

use super::follow::{Follower, View};
use crate::error::{Error, Result};
use crate::mapping::job::outdated_survey;
use crate::output::Console;
use crate::project::context::Context;
use crate::project::scope::{Scope, Selection};
use crate::project::tree;
use crate::system::interrupt::{Interrupt, Listener};

/// What a code lens does when it is clicked: it says what its marks mean.
const SHOW_LEVELS: &str = "sm.showLevels";

type Load<'a> = dyn Fn(Console, Interrupt) -> Result<Context> + Sync + 'a;

/// An editor that has said what it can do.
pub struct Editor {
    connection: Connection,
    threads: transport::Threads,
    abilities: Value,
    /// The first folder of its workspace.
    pub folder: Option<PathBuf>,
}

struct Server<'a> {
    editor: &'a Editor,
    load: &'a Load<'a>,
    root: &'a Path,
    progress: Progress,
    last: Mutex<Option<(Context, Survey)>>,
    /// The text of each open file, by its path from the root.
    buffers: Mutex<HashMap<String, String>>,
    /// The modules that have diagnostics, and the error that the user has last been shown.
    published: Mutex<(BTreeSet<String>, String)>,
}

impl Editor {
    pub fn connect() -> Result<Self> {
        let (connection, threads) = transport::connect();
        let lost = |cause: String| {
            Error::input(format!("no editor answered: {cause}"))
                .hint("an editor starts `sm lsp`; in a terminal, use `sm watch`")
        };
        let capabilities = json!({
            "textDocumentSync": {"openClose": true, "change": 1},
            "codeLensProvider": {},
            "codeActionProvider": {"codeActionKinds": ["quickfix"]},
            "executeCommandProvider": {"commands": [SHOW_LEVELS]},
        });
        let greeting = connection.initialize(capabilities).map_err(|error| lost(error.to_string()))?;
        let abilities = greeting["capabilities"].clone();
        let greeting: InitializeParams =
            serde_json::from_value(greeting).map_err(|error| lost(error.to_string()))?;
        #[expect(deprecated, reason = "some editors give nothing else")]
        let folder = greeting
            .workspace_folders
            .into_iter()
            .flatten()
            .map(|folder| folder.uri)
            .chain(greeting.root_uri)
            .next();
        Ok(Self { connection, threads, abilities, folder: folder.and_then(|uri| uri.to_file_path().ok()) })
    }

    /// Goes on until the editor leaves, or `ending` is set off. `place` says where the project is, if it `has_folder`.
    pub fn serve(
        self,
        place: &Context,
        selection: &Selection,
        load: &Load<'_>,
        ending: &Interrupt,
        has_folder: bool,
    ) -> Result<()> {
        let stopping = place.interrupt.clone();
        let stop: Arc<Listener> = Arc::new(move || stopping.set_off(SIGINT));
        ending.listen(&stop);
        let (last, buffers, published) = Default::default();
        let progress = Progress::new(&self.connection, self.abilities["window"]["workDoneProgress"] == true);
        let server = Server { editor: &self, load, root: &place.root, progress, last, buffers, published };
        let has_left = std::thread::scope(|threads| {
            threads.spawn(|| {
                if !has_folder {
                    let message = "sm maps nothing, since no folder is open".into();
                    return server.notify::<LogMessage>(LogMessageParams { typ: MessageType::INFO, message });
                }
                server.show_outdated(selection);
                if let Err(error) =
                    Follower::new(place).and_then(|follower| follower.follow(selection, &server))
                {
                    server.show_error(&error);
                }
            });
            let has_left = server.listen(ending);
            stop();
            has_left
        });
        drop(server);
        drop(self.connection);
        if has_left {
            // The last answer may still be on its way.
            let _ = self.threads.writer.join();
        }
        match self.threads.reader.is_finished().then(|| self.threads.reader.join()) {
            Some(Ok(Err(error))) => Err(Error::input(format!("the editor cannot be understood: {error}"))
                .hint("start the server again")),
            _ => Ok(()),
        }
    }
}

impl Server<'_> {
    fn send(&self, message: impl Into<Message>) {
        let _ = self.editor.connection.sender.send(message.into());
    }

    fn notify<N: Notice>(&self, parameters: N::Params) {
        self.send(Notification::new(N::METHOD.into(), parameters));
    }

    /// Answers the editor. Says whether that has left, and not a signal come.
    fn listen(&self, ending: &Interrupt) -> bool {
        while ending.signal().is_none() {
            match self.editor.connection.receiver.recv_timeout(std::time::Duration::from_millis(200)) {
                Ok(Message::Request(request)) => self.send(self.answer(request)),
                Ok(Message::Notification(notice)) if notice.method == "exit" => return true,
                Ok(Message::Notification(notice)) => drop(self.hear(notice)),
                Err(error) if error.is_disconnected() => {
                    while !self.editor.threads.reader.is_finished() {
                        std::thread::yield_now();
                    }
                    return true;
                }
                _ => {}
            }
        }
        false
    }

    fn answer(&self, Request { id, method, params }: Request) -> Response {
        let answer = match &*method {
            "shutdown" => Ok(Value::Null),
            CodeLensRequest::METHOD => {
                serde_json::from_value(params).map(|asked: lsp_types::CodeLensParams| {
                    json!(self.with_module(&asked.text_document.uri, |_, survey, module| views::lenses(
                        survey, module
                    )))
                })
            }
            CodeActionRequest::METHOD => {
                serde_json::from_value(params).map(|asked: lsp_types::CodeActionParams| {
                    let offer = |context: &_, survey: &_, module: &_| {
                        self.actions(context, survey, module, asked.range)
                    };
                    json!(self.with_module(&asked.text_document.uri, offer))
                })
            }
            ExecuteCommand::METHOD => {
                let message = params["arguments"][0].as_str().unwrap_or_default().into();
                self.notify::<ShowMessage>(ShowMessageParams { typ: MessageType::INFO, message });
                Ok(Value::Null)
            }
            _ => {
                return Response::new_err(
                    id,
                    ErrorCode::MethodNotFound as i32,
                    format!("sm does not do {method}"),
                );
            }
        };
        match answer {
            Ok(answer) => Response::new_ok(id, answer),
            Err(error) => Response::new_err(id, ErrorCode::InvalidParams as i32, error.to_string()),
        }
    }

    fn hear(&self, Notification { method, params }: Notification) -> Option<String> {
        let path = self.path_of(&params["textDocument"]["uri"].as_str()?.parse().ok()?)?;
        let text = match &*method {
            DidOpenTextDocument::METHOD => &params["textDocument"]["text"],
            DidChangeTextDocument::METHOD => &params["contentChanges"].as_array()?.last()?["text"],
            DidCloseTextDocument::METHOD => return lock(&self.buffers).remove(&path),
            _ => return None,
        };
        lock(&self.buffers).insert(path, text.as_str()?.to_owned())
    }

    fn path_of(&self, uri: &Url) -> Option<String> {
        tree::relative(self.root, &uri.to_file_path().ok()?.canonicalize().ok()?)
    }

    /// The editor may know the root by a link, and would take the real path for another file.
    fn uri_of(&self, path: &str) -> Option<Url> {
        let named = self
            .editor
            .folder
            .as_deref()
            .filter(|folder| folder.canonicalize().is_ok_and(|real| real == self.root));
        Url::from_file_path(named.unwrap_or(self.root).join(path)).ok()
    }

    /// The text of a file, as the user sees it.
    fn text_of(&self, path: &str) -> Option<String> {
        let on_disk =
            || Some(String::from_utf8_lossy(&std::fs::read(self.root.join(path)).ok()?).into_owned());
        lock(&self.buffers).get(path).cloned().or_else(on_disk)
    }

    /// Whether the lines of `module` are still where they were when it was mapped.
    fn is_current(&self, module: &Module) -> bool {
        self.text_of(&module.path).is_some_and(|text| {
            text.trim_start_matches('\u{feff}').trim_end().lines().eq(module.text.trim_end().lines())
        })
    }

    fn with_module<T>(&self, uri: &Url, view: impl FnOnce(&Context, &Survey, &Module) -> Vec<T>) -> Vec<T> {
        let (last, path) = (lock(&self.last), self.path_of(uri));
        let shown = last.as_ref().and_then(|(context, survey)| {
            let module = survey.modules.iter().find(|module| Some(&module.path) == path.as_ref())?;
            self.is_current(module).then(|| view(context, survey, module))
        });
        shown.unwrap_or_default()
    }

    /// Shows what the last map found in the modules that have not changed, until the next is done.
    fn show_outdated(&self, selection: &Selection) -> Option<()> {
        let context = (self.load)(Console::quiet(None), Interrupt::default()).ok()?;
        let mut survey = outdated_survey(&context, &Scope::resolve(&context, selection).ok()?).ok()?;
        survey.modules.retain(|module| self.is_current(module));
        self.show(context, survey);
        Some(())
    }

    fn show(&self, context: Context, survey: Survey) {
        let mut by_path = views::diagnostics(&survey);
        // In unsaved text the lines may have moved, so those warnings wait for the next save.
        by_path.retain(|path, _| {
            survey.modules.iter().any(|module| module.path == *path && self.is_current(module))
        });
        let paths = by_path.keys().cloned().collect();
        *lock(&self.last) = Some((context, survey));
        let (before, _) = std::mem::replace(&mut *lock(&self.published), (paths, String::new()));
        for path in before {
            by_path.entry(path).or_default();
        }
        for (uri, diagnostics) in
            by_path.into_iter().filter_map(|(path, all)| Some((self.uri_of(&path)?, all)))
        {
            self.notify::<PublishDiagnostics>(PublishDiagnosticsParams::new(uri, diagnostics, None));
        }
        if self.editor.abilities["workspace"]["codeLens"]["refreshSupport"] == true {
            self.send(Request::new(self.progress.next_id().into(), CodeLensRefresh::METHOD.into(), ()));
        }
    }

    /// The same error after each save is shown only once.
    fn show_error(&self, error: &Error) {
        let message = format!("sm: {}", error.with_hint());
        if std::mem::replace(&mut lock(&self.published).1, message.clone()) != message {
            self.notify::<ShowMessage>(ShowMessageParams { typ: MessageType::WARNING, message });
        }
    }
}

impl View for Server<'_> {
    fn begin(&self, interrupt: Interrupt) -> Result<Context> {
        (self.load)(Console::quiet(Some(self.progress.begin())), interrupt)
    }

    fn end(&self, mapped: Option<Result<(Context, Survey)>>, _is_awaited: bool) -> Result<()> {
        match mapped {
            Some(Ok((context, survey))) => {
                for message in context.console.warnings() {
                    self.notify::<LogMessage>(LogMessageParams { typ: MessageType::WARNING, message });
                }
                self.show(context, survey);
            }
            Some(Err(error)) => self.show_error(&error),
            None => {}
        }
        self.progress.end();
        Ok(())
    }
}
