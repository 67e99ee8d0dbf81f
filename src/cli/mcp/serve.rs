//! `ods mcp serve`: the built-in tools for another client, through the same dispatcher.

use std::sync::Arc;

use async_trait::async_trait;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ClientResult, ContentBlock, ElicitRequest,
    ElicitRequestParams, ElicitationAction, ElicitationSchema, Implementation, ListToolsResult, PaginatedRequestParams,
    ProtocolVersion, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler, ServiceExt};

use crate::agent::Dispatcher;
use crate::app::App;
use crate::contract::{Answer, Context, Error, ErrorKind, Event, Frontend, Question, Result, Scope};
use crate::ui::preview::{self, Detail};
use crate::ui::text::escape;
use crate::ui::theme::Theme;

pub async fn run(app: &App, autonomous: bool) -> Result<()> {
    let dispatcher = app.dispatcher(app.served(), autonomous);
    let service = Service { app: app.clone(), dispatcher, turn: Default::default() };
    let running = service
        .serve(rmcp::transport::stdio())
        .await
        .context("no MCP client spoke on stdin")
        .map_err(|error| error.hint("name \"ods mcp serve\" as a command in another client's list of servers"))?;
    running.waiting().await.context("the server failed").map(drop)
}

struct Service {
    app: App,
    dispatcher: Dispatcher,
    /// Calls share one shell, so they take turns.
    turn: tokio::sync::Mutex<()>,
}

impl ServerHandler for Service {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("ods", env!("CARGO_PKG_VERSION")))
            .with_instructions(include_str!("instructions.md").trim_end())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.dispatcher.registry.specs_of(|_| true).into_iter().map(|spec| {
            Tool::new(spec.name, spec.description, spec.parameters.as_object().cloned().unwrap_or_default())
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if !self.dispatcher.registry.has(&request.name) {
            return Err(ErrorData::invalid_params(format!("there is no tool \"{}\"", request.name), None));
        }
        // The words come from another program's model, which may have read anything.
        let scope = Scope { tainted: true, ..self.app.scope(Arc::new(Client::of(&context))) };
        let call = async {
            let _turn = self.turn.lock().await;
            self.dispatcher.call(&request.name, &request.arguments.unwrap_or_default().into(), &scope).await
        };
        let result = match context.ct.run_until_cancelled(call).await.unwrap_or_else(|| Err(Error::interrupted())) {
            Ok(output) => {
                let images = output.images.into_iter().map(|image| ContentBlock::image(image.base64, image.media_type));
                let content = [ContentBlock::text(output.text)].into_iter().chain(images).collect();
                if output.status == 0 { CallToolResult::success(content) } else { CallToolResult::error(content) }
            }
            Err(error) => CallToolResult::error(vec![ContentBlock::text(format!("{error:#}"))]),
        };
        Ok(result.into())
    }
}

/// The other program, which can put a question to its user if it offers elicitation.
struct Client(Option<Peer<RoleServer>>);

impl Client {
    fn of(context: &RequestContext<RoleServer>) -> Self {
        let elicitation = context.client_capabilities().and_then(|offers| offers.elicitation);
        let has_forms = elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none());
        // From this version on, a server sends no requests of its own.
        let listens = context.protocol_version().is_some_and(|version| version < ProtocolVersion::NO_INITIALIZE);
        Self((has_forms && listens).then(|| context.peer.clone()))
    }
}

#[async_trait]
impl Frontend for Client {
    fn show(&self, _: Event) -> Result<()> {
        Ok(())
    }

    async fn approve(&self, question: Question<'_>) -> Result<Answer> {
        let concern = question.concern.map(|concern| format!("  This {}.\n", escape(concern))).unwrap_or_default();
        let effects = preview::render(question.effects, Detail::Glance, Theme::plain());
        let preview = format!("{} {}\n{concern}{effects}", question.tool, escape(question.title));
        let Some(peer) = &self.0 else {
            let refusal = format!("{preview}That takes approval, which this client cannot ask for. Nothing was done");
            let flag = if preview::has_changes(question.effects) { "--mode apply, or --yes" } else { "--yes" };
            return Err(Error::new(refusal)
                .of_kind(ErrorKind::Declined)
                .hint(format!("the user can start \"ods mcp serve\" with {flag}")));
        };
        let form = ElicitRequestParams::FormElicitationParams {
            meta: None,
            message: format!("{preview}Allow it?"),
            requested_schema: ElicitationSchema::new(Default::default()),
        };
        match peer.send_request(ElicitRequest::new(form).into()).await.context("the client could not ask")? {
            ClientResult::ElicitResult(answer) if answer.action == ElicitationAction::Accept => Ok(Answer::Once),
            _ => Ok(Answer::No(None)),
        }
    }
}
