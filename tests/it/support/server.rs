//! A model server on loopback that follows a script and records what it is asked.

use std::collections::{HashMap, VecDeque};
use std::io::BufReader;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use serde_json::{Value, json};

use super::{Reply, Request, Response, eventually};

type Decide = Box<dyn Fn(&Value) -> Reply + Send>;

/// The one model that a new server has.
pub const MODEL: &str = "scripted:latest";

#[derive(Clone)]
pub struct Model {
    pub name: String,
    pub capabilities: Vec<&'static str>,
    /// The most it was trained for.
    pub context: u64,
    /// The context it is loaded with, if it is loaded.
    pub loaded: Option<u64>,
    pub bytes: u64,
    pub parameters: &'static str,
    pub remote_host: Option<&'static str>,
    pub template: &'static str,
}

impl Model {
    /// A chat model with tool support, not loaded.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            capabilities: vec!["completion", "tools"],
            context: 8192,
            loaded: None,
            bytes: 1_000_000_000,
            parameters: "4.0B",
            remote_host: None,
            template: "",
        }
    }

    pub fn capabilities(self, capabilities: &[&'static str]) -> Self {
        Self { capabilities: capabilities.into(), ..self }
    }

    pub fn context(self, context: u64) -> Self {
        Self { context, ..self }
    }

    pub fn loaded(self, context: u64) -> Self {
        Self { loaded: Some(context), ..self }
    }

    fn listing(&self) -> Value {
        let mut listing = json!({
            "name": self.name, "model": self.name, "size": self.bytes, "digest": "0".repeat(64),
            "modified_at": "2025-01-01T00:00:00Z",
            "details": {
                "parent_model": "", "format": "gguf", "family": "llama", "families": ["llama"],
                "parameter_size": self.parameters, "quantization_level": "Q4_K_M",
            },
        });
        if let Some(host) = self.remote_host {
            listing["remote_host"] = json!(host);
        }
        listing
    }

    fn running(&self) -> Option<Value> {
        let mut listing = self.listing();
        listing["context_length"] = json!(self.loaded?);
        listing["size_vram"] = json!(0);
        listing["expires_at"] = json!("2100-01-01T00:00:00Z");
        Some(listing)
    }

    fn shown(&self) -> Value {
        let mut shown = self.listing();
        shown["capabilities"] = json!(self.capabilities);
        shown["template"] = json!(self.template);
        shown["model_info"] = json!({"general.architecture": "llama", "llama.context_length": self.context});
        shown
    }
}

type Route = Arc<dyn Fn(&Request) -> Response + Send + Sync>;

#[derive(Default)]
struct State {
    models: Vec<Model>,
    replies: VecDeque<Reply>,
    standing_reply: Option<Decide>,
    routes: HashMap<String, Route>,
    requests: Vec<Request>,
    hang_ups: usize,
}

/// Clones share one server, so that a route can change it. It serves until the test binary ends.
#[derive(Clone)]
pub struct Server {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        server.models([Model::named(MODEL)]);
        let serving = server.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = serving.clone();
                thread::spawn(move || server.converse(&stream));
            }
        });
        server
    }

    /// `127.0.0.1:PORT`
    pub fn address(&self) -> String {
        self.address.to_string()
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Replaces the installed models.
    pub fn models(&self, models: impl IntoIterator<Item = Model>) -> &Self {
        self.state().models = models.into_iter().collect();
        self
    }

    /// Queues the answer to one chat request.
    pub fn reply(&self, reply: Reply) -> &Self {
        self.state().replies.push_back(reply);
        self
    }

    /// The answer whenever the queue is empty. Without one, that is HTTP 500.
    pub fn always(&self, reply: Reply) -> &Self {
        self.decide(move |_| reply.clone())
    }

    /// Like `always`, with an answer that depends on the chat request.
    pub fn decide(&self, decide: impl Fn(&Value) -> Reply + Send + 'static) -> &Self {
        self.state().standing_reply = Some(Box::new(decide));
        self
    }

    /// Serves `path`, whatever the method and query, in place of anything built in.
    pub fn route(&self, path: &str, route: impl Fn(&Request) -> Response + Send + Sync + 'static) -> &Self {
        self.state().routes.insert(path.into(), Arc::new(route));
        self
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state().requests.clone()
    }

    /// The bodies of the chat requests so far.
    pub fn chats(&self) -> Vec<Value> {
        self.requests().iter().filter(|request| request.path.contains("/chat")).map(Request::json).collect()
    }

    /// The body of a chat request, counting from 0. Waits for it to come.
    #[track_caller]
    pub fn chat(&self, index: usize) -> Value {
        eventually(&format!("chat request {index} comes"), || self.chats().len() > index);
        self.chats().swap_remove(index)
    }

    /// The text of all the messages in a chat request.
    #[track_caller]
    pub fn prompt(&self, index: usize) -> String {
        let chat = self.chat(index);
        let messages = chat["messages"].as_array().into_iter().flatten();
        messages.filter_map(|message| message["content"].as_str()).collect::<Vec<_>>().join("\n")
    }

    /// How many responses the client left before their end.
    pub fn hang_ups(&self) -> usize {
        self.state().hang_ups
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn converse(&self, stream: &TcpStream) {
        stream.set_nodelay(true).ok();
        let mut reader = BufReader::new(stream);
        while let Some(request) = Request::read(&mut reader) {
            self.state().requests.push(request.clone());
            let path = request.path.split('?').next().unwrap();
            let route = self.state().routes.get(path).cloned();
            let response = route.map_or_else(|| self.state().respond(path, &request.json()), |route| route(&request));
            if response.send(&request, stream).is_err() {
                self.state().hang_ups += 1;
                return;
            }
        }
    }
}

impl State {
    /// Matches on the end of the path, so that any prefix works.
    fn respond(&mut self, path: &str, body: &Value) -> Response {
        let name = body.get("model").unwrap_or(&body["name"]);
        let wanted = name.as_str().unwrap_or_default();
        let model = self.models.iter().find(|model| model.name == wanted || model.name == format!("{wanted}:latest"));
        let refuse = |status, message: String| Response::new(status, json!({"error": message}).to_string());
        let models = self.models.iter();
        match (path.rsplit('/').next().unwrap(), model) {
            ("", _) => Response::new(200, "Ollama is running"),
            ("version", _) => Response::json(json!({"version": "0.24.0"})),
            ("tags", _) => Response::json(json!({"models": models.map(Model::listing).collect::<Value>()})),
            ("ps", _) => Response::json(json!({"models": models.filter_map(Model::running).collect::<Value>()})),
            ("models", _) => {
                let data: Value = models.map(|model| json!({"id": model.name, "object": "model"})).collect();
                Response::json(json!({"object": "list", "data": data}))
            }
            ("show" | "chat", None) => refuse(404, format!("model '{wanted}' not found")),
            ("show", Some(model)) => Response::json(model.shown()),
            ("chat", Some(model)) if body["tools"][0].is_object() && !model.capabilities.contains(&"tools") => {
                refuse(400, format!("{wanted} does not support tools"))
            }
            ("chat", _) => self.next_reply(body).as_ollama(name),
            ("completions", _) => self.next_reply(body).as_openai(name),
            _ => Response::new(404, "404 page not found"),
        }
    }

    fn next_reply(&mut self, chat: &Value) -> Reply {
        let reply = self.replies.pop_front().or_else(|| Some(self.standing_reply.as_ref()?(chat)));
        reply.unwrap_or_else(|| Reply::http_error(500, "the test scripted no more replies"))
    }
}
