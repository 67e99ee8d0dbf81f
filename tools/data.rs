//! `describe_data`, `sql`, `python` and `install_package`: the four ways into one kernel.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{Action, Declared, Effect, Event, Output, Result, Scope, TypedTool};
use crate::host::data::{Environment, Lab};
use crate::host::shell::Shell;

pub struct DescribeData(pub Arc<Lab>, pub Arc<Shell>);
pub struct Sql(pub Arc<Lab>, pub Arc<Shell>);
pub struct Python(pub Arc<Lab>, pub Arc<Shell>);
pub struct InstallPackage(pub Arc<Lab>);

#[derive(Deserialize, JsonSchema)]
pub struct PathArgs {
    path: String,
    /// Add loading code
    code: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
pub struct QueryArgs {
    query: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct CodeArgs {
    code: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct NameArgs {
    name: String,
}

#[async_trait]
impl TypedTool for DescribeData {
    const NAME: &str = "describe_data";
    const DESCRIPTION: &str = "Open and profile a CSV, Excel or other data file";
    type Args = PathArgs;

    async fn prepare(&self, args: PathArgs, scope: &Scope) -> Result<Action> {
        let (lab, path, frontend) = (self.0.clone(), self.1.resolve(&args.path), scope.frontend.clone());
        crate::host::files::open(&path)?;
        Ok(Action::new(lab.effects(""), async move {
            let mut text = String::new();
            for table in lab.describe(&path, &*frontend).await? {
                text += &format!(
                    "{}\n  in sql: FROM {}; in python: load({:?}, {:?})\n",
                    table.profile, table.name, args.path, table.name
                );
                if args.code == Some(true) {
                    text += &format!(
                        "import duckdb\ndb = duckdb.connect()\n{}{1} = db.table({1:?}).df()\n",
                        table.code, table.name
                    );
                }
            }
            Ok(text.into())
        }))
    }
}

fn run(lab: &Arc<Lab>, shell: &Shell, op: &'static str, text: String, scope: &Scope) -> Result<Action> {
    let (lab, folder, frontend) = (lab.clone(), shell.folder(), scope.frontend.clone());
    Ok(Action::new(lab.effects(&text), async move {
        lab.move_to(folder);
        let reply = lab.request(op, &text, "", &*frontend).await?;
        let mut text = reply.output;
        for path in reply.plots {
            text += &format!("[saved {}]\n", path.display());
            frontend.show(Event::Plot { path })?;
        }
        let status = reply.error.is_some().into();
        Ok(Output { status, ..(text + &reply.error.unwrap_or_default()).trim_end().into() })
    }))
}

#[async_trait]
impl TypedTool for Sql {
    const NAME: &str = "sql";
    const DESCRIPTION: &str = "Query data files or tables with DuckDB SQL";
    type Args = QueryArgs;

    async fn prepare(&self, args: QueryArgs, scope: &Scope) -> Result<Action> {
        run(&self.0, &self.1, "sql", args.query, scope)
    }
}

#[async_trait]
impl TypedTool for Python {
    const NAME: &str = "python";
    const DESCRIPTION: &str = "Run Python to compute or plot; load(path) gives a DataFrame";
    type Args = CodeArgs;

    async fn prepare(&self, args: CodeArgs, scope: &Scope) -> Result<Action> {
        run(&self.0, &self.1, "python", args.code, scope)
    }
}

#[async_trait]
impl TypedTool for InstallPackage {
    const NAME: &str = "install_package";
    const DESCRIPTION: &str = "Add a package to that Python";
    type Args = NameArgs;

    async fn prepare(&self, args: NameArgs, scope: &Scope) -> Result<Action> {
        let (lab, names, frontend) = (self.0.clone(), [args.name], scope.frontend.clone());
        let what = format!(
            "downloads and installs {} for {}, outside the sandbox",
            Environment::packages(&names)?.join(", "),
            lab.environment.python().display()
        );
        let effect =
            Effect::Declared(Declared { what, asks: true, network: true, changes: true, ..Declared::default() });
        Ok(Action::new(vec![effect], async move {
            lab.environment.install(&names, &*frontend).await.map(|()| "installed".into())
        }))
    }
}
