//! Puts the images that tools return where a model will take them.

use crate::contract::{Message, Role};

/// OpenAI's API and many chat templates take images only from the user, and nothing may come between the results
/// of one reply's calls. So the images follow those results, as a message of their own.
pub fn move_out_of_results(messages: &mut Vec<Message>) {
    let mut waiting = Vec::new();
    let mut rest = std::mem::take(messages).into_iter().peekable();
    while let Some(mut message) = rest.next() {
        if message.role == Role::Tool {
            waiting.append(&mut message.images);
        }
        messages.push(message);
        if !waiting.is_empty() && rest.peek().is_none_or(|next| next.role != Role::Tool) {
            messages.push(Message { images: std::mem::take(&mut waiting), ..Message::user("The tool's images.") });
        }
    }
}
