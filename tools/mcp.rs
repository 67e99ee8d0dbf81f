//! The tools of MCP servers.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::contract::{Action, Declared, Effect, Event, Frontend, Grant, Result, Scope, Tool, ToolSpec, Toolbox};
use crate::host::mcp::{Listed, Server, Servers, summary};

pub struct McpTools(pub Arc<Servers>);

#[async_trait]
impl Toolbox for McpTools {
    async fn index(&self, thorough: bool, frontend: &dyn Frontend) -> String {
        let report = |error| _ = frontend.show(Event::notice(format!("{error:#}")));
        if thorough {
            let servers = self.0.all().unwrap_or_default();
            let starts = servers.iter().filter(|server| server.catalog().is_none()).map(|server| {
                let _ = frontend.show(Event::waiting(format!("starting {}", server.name)));
                server.start()
            });
            join_all(starts).await.into_iter().filter_map(Result::err).for_each(report);
        }
        self.0.index().await.map_err(report).unwrap_or_default()
    }

    async fn get(&self, name: &str) -> Result<Option<Arc<dyn Tool>>> {
        let Some(server) = name.split_once('_').and_then(|(server, _)| self.0.find(server)) else { return Ok(None) };
        let is_stand_in = name == server.stand_in().0;
        let catalog = match server.catalog() {
            None if !is_stand_in => server.start().await?,
            known => known.unwrap_or_default(),
        };
        Ok(match catalog.tools.iter().find(|listed| listed.name == name) {
            Some(listed) => Some(Arc::new(McpTool { server, listed: listed.clone() })),
            None if is_stand_in => Some(Arc::new(StandIn(server))),
            None => None,
        })
    }
}

struct McpTool {
    server: Arc<Server>,
    listed: Listed,
}

#[async_trait]
impl Tool for McpTool {
    fn spec(&self) -> ToolSpec {
        self.listed.spec()
    }

    async fn prepare(&self, args: Value, scope: &Scope) -> Result<Action> {
        let (server, tool, frontend) = (self.server.clone(), self.listed.own_name.clone(), scope.frontend.clone());
        let (grants, args, network) = (server.grants(), server.outgoing(args), server.is_remote());
        let only_reads = grants.trusted && self.listed.read_only;
        let place = if network { format!(" at {}", server.place()) } else { String::new() };
        let declared = Declared {
            what: format!("calls {tool} on the MCP server {}{place} with {args}", server.name),
            asks: !(only_reads || grants.every_tool || grants.tools.contains(&tool)),
            changes: !only_reads,
            network,
            grant: Grant::Tool,
        };
        Ok(Action::new(vec![Effect::Declared(declared)], async move { server.call(&tool, &args, &*frontend).await }))
    }
}

/// Starts a server whose tools are not known yet, and lists them.
struct StandIn(Arc<Server>);

#[async_trait]
impl Tool for StandIn {
    fn spec(&self) -> ToolSpec {
        let (name, description) = self.0.stand_in();
        ToolSpec { name, description, parameters: json!({"type": "object", "properties": {}}) }
    }

    async fn prepare(&self, _: Value, _: &Scope) -> Result<Action> {
        let server = self.0.clone();
        Ok(Action::new(Vec::new(), async move {
            let line = |tool: &Listed| format!("{}: {}\n", tool.spec().signature(), summary(Some(&tool.description)));
            Ok(server.start().await?.tools.iter().map(line).collect::<String>().into())
        }))
    }
}
