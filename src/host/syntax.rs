//! What a shell command is made of. This informs checks and warnings; it never grants permission.

use tree_sitter::{Node, Parser};

/// Programs that run the program named after their own options, with the options that take a value.
const WRAPPERS: [(&str, &[&str]); 11] = [
    ("sudo", &["-u", "-g"]),
    ("doas", &["-u"]),
    ("xargs", &["-I", "-n", "-P", "-d", "-L", "-a", "-s", "-J", "-E"]),
    ("env", &["-u", "-C"]),
    ("nice", &["-n"]),
    ("nohup", &[]),
    ("time", &["-f", "-o"]),
    ("timeout", &["-s", "-k"]),
    ("watch", &["-n"]),
    ("exec", &[]),
    ("command", &["-v", "-V"]),
];

const CHANGE_THE_SHELL: [&str; 16] = [
    "cd", "pushd", "popd", "export", "unset", "alias", "unalias", "source", ".", "set", "setopt", "shopt", "umask",
    "ulimit", "declare", "history",
];

/// One simple command. Words are as written, with their quotes.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub program: String,
    pub args: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Script {
    pub calls: Vec<Call>,
    /// Names that the script defines as functions.
    pub functions: Vec<String>,
    /// Whether it parsed as bash with no error.
    pub well_formed: bool,
    /// Whether it would alter the shell that runs it, as `cd` does.
    pub changes_shell: bool,
    /// Where its output is redirected to.
    pub outputs: Vec<String>,
}

impl Script {
    pub fn parse(text: &str) -> Self {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar matches the library");
        let Some(tree) = parser.parse(text, None) else { return Self::default() };
        let mut script = Self { well_formed: !tree.root_node().has_error(), ..Self::default() };
        let mut pending = vec![(tree.root_node(), false)];
        while let Some((node, in_subshell)) = pending.pop() {
            script.visit(node, text, in_subshell);
            let in_subshell = in_subshell
                || matches!(node.kind(), "subshell" | "pipeline" | "command_substitution" | "process_substitution");
            let children: Vec<_> = node.named_children(&mut node.walk()).collect();
            pending.extend(children.into_iter().rev().map(|child| (child, in_subshell)));
        }
        script
    }

    fn visit(&mut self, node: Node, text: &str, in_subshell: bool) {
        let source = |node: Node| text.get(node.byte_range()).unwrap_or_default().to_owned();
        let field = |name| node.child_by_field_name(name).map(source);
        let changes_shell = match node.kind() {
            "command" => {
                let Some(program) = field("name") else { return };
                let changes = CHANGE_THE_SHELL.contains(&program.as_str());
                self.add(program, node.children_by_field_name("argument", &mut node.walk()).map(source).collect());
                changes
            }
            "function_definition" => {
                self.functions.extend(field("name"));
                true
            }
            "file_redirect" => {
                self.outputs.extend(
                    field("destination").filter(|_| source(node).contains('>') && !source(node).contains(">&")),
                );
                false
            }
            "declaration_command" | "unset_command" => true,
            "variable_assignment" => {
                node.parent().is_some_and(|parent| parent.kind() == "program" && parent.named_child_count() == 1)
            }
            _ => false,
        };
        self.changes_shell |= changes_shell && !in_subshell;
    }

    fn add(&mut self, program: String, args: Vec<String>) {
        let mut inner = Vec::new();
        if let Some((_, valued)) = WRAPPERS.iter().find(|(name, _)| *name == program) {
            let own = |at: usize| {
                args[at].starts_with(|c: char| c == '-' || c.is_ascii_digit())
                    || args[at].contains('=')
                    || at > 0 && valued.contains(&args[at - 1].as_str())
            };
            inner.extend((0..args.len()).find(|at| !own(*at)).map(|at| args[at..].to_vec()));
        } else if program == "find" {
            let actions = args.split(|arg| ["-exec", "-execdir", "-ok"].contains(&arg.as_str())).skip(1);
            inner.extend(actions.map(|action| {
                action.iter().take_while(|arg| !["+", "\\;", "';'"].contains(&arg.as_str())).cloned().collect()
            }));
        }
        self.calls.push(Call { program, args });
        for mut words in inner.into_iter().filter(|words: &Vec<_>| !words.is_empty()) {
            self.add(words.remove(0), words);
        }
    }
}

impl Call {
    /// Whether a short option is given, alone or in a group such as `-rf`.
    pub fn has_flag(&self, letter: char) -> bool {
        let groups = self.args.iter().filter_map(|arg| arg.strip_prefix('-')).filter(|group| !group.starts_with('-'));
        groups.flat_map(|group| group.chars().take_while(char::is_ascii_alphabetic)).any(|flag| flag == letter)
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.args.iter().any(|arg| arg.split('=').next() == Some(word))
    }
}
