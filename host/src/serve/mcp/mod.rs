//! The MCP server, over standard input and output. Workers never share those streams.

mod input;
mod page;
mod tools;

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};
use signal_hook::consts::SIGINT;
use tools::{Call, TOOLS};

use crate::error::{Error, Result};
use crate::output::Console;
use crate::system::interrupt::{AFTER_FIRST_SIGNAL, Interrupt, Listener};

const INSTRUCTIONS: &str = "Shadow Mirror says what a project's tests prove. Call sm_brief with a `limit` for the gaps, write a test for \
    each, and call sm_verify. Add to the project only the tests that it accepts. Always pass `cwd`.";

/// Clients give up a call that sends no progress, so some is sent at least this often.
const SILENCE: std::time::Duration = std::time::Duration::from_secs(5);

struct Server {
    languages: Vec<String>,
    /// Set off when the process is told to end, or its client goes away.
    ending: Interrupt,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let about = Implementation::new("shadow-mirror", env!("CARGO_PKG_VERSION"));
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(about)
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<ListToolsResult, ErrorData> {
        let describe = |tool: &tools::Tool| {
            let mut schema = (tool.schema)();
            if let Some(language) = schema["properties"].get_mut("language") {
                (language["type"], language["enum"]) = (json!("string"), json!(self.languages));
            }
            schema["additionalProperties"] = json!(false);
            let object = |schema: Value| schema.as_object().cloned().unwrap_or_default();
            // The others run only the project's own tests, in a sandbox. This one runs whatever it is sent.
            let is_tame = tool.name != "sm_verify";
            let manners = ToolAnnotations::new()
                .read_only(is_tame)
                .destructive(!is_tame)
                .idempotent(is_tame)
                .open_world(!is_tame);
            Tool::new(tool.name, tool.description, object(schema))
                .with_raw_output_schema(Arc::new(object(tool.output_schema())))
                .with_annotations(manners)
        };
        Ok(ListToolsResult::with_all_items(TOOLS.iter().map(describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let tool = TOOLS.iter().find(|tool| tool.name == request.name);
        let tool = tool
            .ok_or_else(|| ErrorData::invalid_params(format!("there is no tool `{}`", request.name), None))?;
        let run = move |call: Call| tool.check(&call.arguments).and_then(|()| (tool.run)(call));
        let (interrupt, (pulse, mut pulses)) = (Interrupt::default(), tokio::sync::mpsc::unbounded_channel());
        let (own, arguments) = (interrupt.clone(), Value::Object(request.arguments.unwrap_or_default()));
        let call = Call {
            arguments,
            console: Console::quiet(Some(Box::new(move |done, all| _ = pulse.send(all - done.min(all))))),
            interrupt,
        };
        let stop: Arc<Listener> = Arc::new(move || own.set_off(SIGINT));
        self.ending.listen(&stop);

        let (console, listening) = (call.console.clone(), stop.clone());
        let mut work = tokio::task::spawn_blocking(move || (run(call), listening).0);
        let (mut done, mut is_cancelled) = (0.0, false);
        let result = loop {
            tokio::select! {
                biased;
                () = context.ct.cancelled(), if !is_cancelled => {
                    is_cancelled = true;
                    stop();
                }
                Some(left) = async { tokio::time::timeout(SILENCE, pulses.recv()).await.unwrap_or(Some(1)) } => {
                    // A call may go through several rounds of mutants, and progress must only grow.
                    done += 1.0;
                    if let Some(token) = context.meta.get_progress_token().filter(|_| !is_cancelled) {
                        let progress = ProgressNotificationParam::new(token, done);
                        let _ = context.peer.notify_progress(progress.with_total(done + left as f64)).await;
                    }
                }
                ended = &mut work => {
                    break ended.unwrap_or_else(|panic| Err(Error::input(format!("sm failed: {panic}"))));
                }
            }
        };
        let mut answer = match result {
            Ok(mut document) => {
                let mut answer =
                    CallToolResult::success(vec![ContentBlock::text(sm_evidence::canonical(&document))]);
                // Some clients give the model nothing but this.
                if let warnings @ [_, ..] = &console.warnings()[..] {
                    document["warnings"] = json!(warnings);
                }
                answer.structured_content = Some(document);
                answer
            }
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.with_hint())]),
        };
        answer.content.extend(
            console.warnings().iter().map(|warning| ContentBlock::text(format!("warning: {warning}"))),
        );
        Ok(answer.into())
    }
}

/// Serves until the client closes standard input.
pub fn serve(languages: Vec<String>, interrupt: &Interrupt) -> Result<()> {
    let failed = |error: &dyn std::fmt::Display| Error::input(format!("the MCP server stopped: {error}"));
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| failed(&error))?;
    let ending = Interrupt::default();
    let server = Server { languages, ending: ending.clone() };
    let signalled = Arc::new(tokio::sync::Notify::new());
    let to_wake = signalled.clone();
    let on_signal: Arc<Listener> = Arc::new(move || to_wake.notify_one());
    interrupt.listen(&on_signal);
    let serving = async {
        let service =
            server.serve((input::readable(), tokio::io::stdout())).await.map_err(|error| failed(&error))?;
        service.waiting().await.map(drop).map_err(|error| failed(&error))
    };
    let served = runtime.block_on(async {
        tokio::select! {
            served = serving => served,
            () = signalled.notified() => Ok(()),
        }
    });
    ending.set_off(SIGINT);
    // A call that is under way keeps listening until its tests have torn down.
    ending.wait_for_listeners(AFTER_FIRST_SIGNAL);
    runtime.shutdown_background();
    served
}
