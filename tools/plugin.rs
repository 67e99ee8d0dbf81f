//! Executable plugins as tools, each confined to the effects that it declared.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use crate::contract::{
    Action, Declared, Effect, Error, Event, Frontend, Grant, Need, Output, Result, Scope, Tool, ToolSpec, Toolbox,
};
use crate::host::job::{Ending, Held, Sink};
use crate::host::plugins::{Call, Manifest, Plugins, Power};
use crate::host::sandbox::{Powers, Trial};
use crate::host::shell::Shell;
use crate::host::{privacy, secrets};

pub struct PluginBox {
    pub plugins: Plugins,
    pub shell: Arc<Shell>,
    pub timeout: Duration,
}

#[async_trait]
impl Toolbox for PluginBox {
    async fn index(&self, thorough: bool, frontend: &dyn Frontend) -> String {
        let mut index = String::new();
        for (path, manifest) in self.plugins.list(thorough).await {
            match manifest {
                Ok(manifest) => {
                    index += &format!("{}\t{}\n", manifest.name, manifest.description.replace(['\n', '\t'], " "))
                }
                Err(why) if thorough => {
                    _ = frontend.show(Event::notice(format!("{} is not a tool: {why}", path.display())))
                }
                Err(_) => {}
            }
        }
        index
    }

    async fn get(&self, name: &str) -> Result<Option<Arc<dyn Tool>>> {
        for (path, manifest) in self.plugins.list(false).await {
            match manifest {
                Ok(manifest) if manifest.name == name => {
                    return Ok(Some(Arc::new(Plugin {
                        path,
                        manifest,
                        shell: self.shell.clone(),
                        timeout: self.timeout,
                    })));
                }
                Err(why) if path.file_stem().is_some_and(|stem| stem == name) => {
                    return Err(Error::new(format!("{} is not a tool: {why}", path.display()))
                        .hint("mend it, then run \"ods tools list\""));
                }
                _ => {}
            }
        }
        Ok(None)
    }
}

#[derive(Clone)]
struct Plugin {
    path: PathBuf,
    manifest: Manifest,
    shell: Arc<Shell>,
    timeout: Duration,
}

#[async_trait]
impl Tool for Plugin {
    fn spec(&self) -> ToolSpec {
        ToolSpec::from_schema(&self.manifest.name, &self.manifest.description, &self.manifest.parameters)
    }

    async fn prepare(&self, mut args: Value, scope: &Scope) -> Result<Action> {
        let (plugin, scope) = (self.clone(), scope.clone());
        if self.has(Power::Unconfined) {
            return Ok(plugin.for_real(
                args,
                Need::Unrehearsable("is a plugin that declares itself unconfined".into()),
                scope,
            ));
        }
        if !self.has(Power::Network) {
            return plugin.rehearse(args, scope).await;
        }
        // A request cannot be taken back, so it is approved before it runs. Its changes to files are asked about after.
        secrets::mask_json(&mut args);
        let what = format!("runs a plugin that has the network, with {args}");
        let effect = Effect::Declared(Declared {
            what,
            asks: true,
            network: true,
            grant: Grant::Tool,
            changes: self.has(Power::Write),
        });
        Ok(Action::new(vec![effect], async move {
            privacy::record_command(&format!("{} {args}", plugin.manifest.name), true)?;
            Ok(Output { next: Some(Box::new(plugin.rehearse(args, scope).await?)), ..Output::default() })
        }))
    }
}

impl Plugin {
    fn has(&self, power: Power) -> bool {
        self.manifest.effects.contains(&power)
    }

    fn call(&self, args: &Value) -> Call {
        Call {
            path: self.path.clone(),
            input: Some(args.to_string()),
            folder: self.shell.folder(),
            timeout: self.timeout,
        }
    }

    async fn rehearse(self, args: Value, scope: Scope) -> Result<Action> {
        let (powers, mut sink) =
            (Powers { write: self.has(Power::Write), network: self.has(Power::Network) }, Held::to_read());
        match self.call(&args).confined(&self.shell.sandbox, powers, &mut sink, &*scope.frontend).await? {
            Trial::Ran(ran) => {
                let output = self.output(&sink, ran.ending);
                Ok(Action::new(ran.changes.map(Effect::Change).into_iter().collect(), async { Ok(output) }))
            }
            Trial::Needs(need @ Need::NoSandbox(_)) => Ok(self.for_real(args, need, scope)),
            Trial::Needs(need) => {
                let error = Error::new(format!(
                    "{} was stopped: it {need}, which its declared effects do not allow",
                    self.manifest.name
                ));
                Err(error.hint(format!("its effects are set in {}", self.path.display())))
            }
        }
    }

    fn for_real(self, args: Value, need: Need, scope: Scope) -> Action {
        let shown = Declared {
            what: format!("runs {} with {args}", self.path.display()),
            asks: true,
            network: self.has(Power::Network),
            ..Declared::default()
        };
        let effects = vec![
            Effect::Declared(shown),
            Effect::Unconfined { need: need.clone(), destructive: false, inherits: String::new() },
        ];
        Action::new(effects, async move {
            let mut sink = Held::to_read();
            let ending = self.call(&args).unconfined(&need, &mut sink, &*scope.frontend).await?;
            Ok(self.output(&sink, ending))
        })
    }

    /// Its stdout, and after a failure its stderr too.
    fn output(&self, sink: &Held, ending: Ending) -> Output {
        let (status, note) = match ending {
            _ if sink.buffer.is_full() => (1, "[stopped after 16 MB of output]".into()),
            Ending::Status(0) => return sink.buffer.text(0).trim_end().into(),
            Ending::Status(status) => (status, format!("[exit status {status}]")),
            Ending::TimedOut => (124, format!("[stopped after {} s]", self.timeout.as_secs())),
        };
        Output { status, ..format!("{}{}\n{note}", sink.buffer.text(0), sink.errors().trim_end()).into() }
    }
}
