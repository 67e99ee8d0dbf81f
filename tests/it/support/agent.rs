//! Steps that many tests of the agent share.

use serde_json::{Value, json};

use super::{Reply, Terminal, World, eventually};

impl World {
    /// Has the model make these calls in one approved turn, and gives what it was told of each.
    pub fn results<'a>(&self, calls: impl IntoIterator<Item = (&'a str, Value)>) -> Vec<String> {
        for (tool, args) in calls {
            self.server.reply(Reply::call(tool, args));
        }
        self.server.reply(Reply::text("finished"));
        self.ods(&["ask", "--yes", "go"]).env("ODS_MAX_ROUNDS", "999").run().ok();
        let last = self.server.chats().pop().unwrap();
        let results = last["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "tool");
        results.map(|message| message["content"].as_str().unwrap().to_owned()).collect()
    }

    pub fn shell_results(&self, commands: &[&str]) -> Vec<String> {
        self.results(commands.iter().map(|command| ("shell", json!({"command": command}))))
    }
}

impl Terminal {
    /// Waits for the REPL's empty prompt.
    #[track_caller]
    pub fn prompt(&self) -> &Self {
        eventually("the line editor", || self.screen().bracketed_paste());
        self.wait_until("an empty prompt", |text| text.trim_end().ends_with(['>', '›']))
    }

    #[track_caller]
    pub fn say(&self, message: &str) -> &Self {
        self.prompt().send(message).wait_for(message.trim_end()).send("\r");
        self.wait_until("the message to be sent", |text| {
            !text.trim_end().ends_with(message) || !self.screen().bracketed_paste()
        })
    }

    /// Answers the `nth` time that `ods do` asks.
    #[track_caller]
    pub fn choose(&self, nth: usize, key: &str) -> &Self {
        self.wait_until("the choices", |text| text.matches("[c]opy").count() == nth).send(key)
    }
}
