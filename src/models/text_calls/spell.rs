//! Rewrites tools, calls and results as plain messages. It is deterministic, so each prompt extends the last.

use serde_json::{Value, json};

use crate::contract::{Message, Request, Role, ToolCall};

pub fn spell_out(request: &mut Request) {
    let tools: Vec<_> =
        request.tools.drain(..).map(|tool| format!("{}: {}", tool.signature(), tool.description)).collect();
    let messages = &mut request.messages;
    if !tools.is_empty() {
        if messages.first().is_none_or(|first| first.role != Role::System) {
            messages.insert(0, Message::system(""));
        }
        messages[0].text += &format!("\nTools:\n{}", tools.join("\n"));
        messages.splice(1..1, demonstration());
    }
    for message in messages.iter_mut() {
        for ToolCall { name, args, .. } in std::mem::take(&mut message.calls) {
            if tools.is_empty() {
                // No more calls are wanted, and a small model copies whatever it seems to have written.
                message.role = Role::User;
                message.text += &format!("You used {name} with {args}.");
            } else {
                message.text +=
                    &format!("<tool_call>{{\"name\": {}, \"arguments\": {}}}</tool_call>", json!(name), spaced(&args));
            }
        }
        let failed = message.reports_failure() && !message.text.starts_with("error: the user declined");
        if let Some(call) = message.answers.take() {
            message.role = Role::User;
            let result = message.text.trim_end();
            let next = if failed { include_str!("failed.md") } else { include_str!("worked.md") };
            message.text = format!("Result of {}:\n{result}\n\n{next}", call.name).trim_end().into();
        }
    }

    // Some chat templates insist that roles alternate.
    messages.dedup_by(|next, kept| {
        let merge = next.role == Role::User && kept.role == Role::User;
        if merge {
            kept.text = format!("{}\n\n{}", kept.text, next.text);
            kept.images.append(&mut next.images);
        }
        merge
    });
}

/// Small models follow turns that they seem to have taken far better than a description of the form: one call, its
/// answer, and one answer that needed no call.
fn demonstration() -> [Message; 6] {
    let call = ToolCall { id: String::new(), name: "shell".into(), args: json!({"command": "expr 12 + 30"}) };
    [
        Message::user("add 12 and 30 with expr"),
        Message { calls: vec![call.clone()], ..Message::assistant("") },
        Message::result(&call, "42"),
        Message::assistant("It is 42."),
        Message::user("what is a symlink?"),
        Message::assistant("A file that points to another path."),
    ]
}

/// JSON spaced the way models write it, so that their own call stays in the server's cache.
fn spaced(args: &Value) -> String {
    let Some(fields) = args.as_object() else { return args.to_string() };
    format!(
        "{{{}}}",
        fields.iter().map(|(key, value)| format!("{}: {value}", json!(key))).collect::<Vec<_>>().join(", ")
    )
}
