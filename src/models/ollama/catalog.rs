//! Which model suits a machine, and the ones that can be imported when Ollama's registry is out of reach.

const GIB: u64 = 1 << 30;

/// The registry's model for a machine with this much memory. The steps lie between the usual sizes, as a system
/// reports a little less than it has.
pub fn recommended(memory: u64) -> &'static str {
    match memory / GIB {
        ..6 => "qwen3.5:0.8b",
        6..14 => "qwen3.5:4b",
        14..30 => "qwen3.5:9b",
        30.. => "gpt-oss:20b",
    }
}

/// Roughly the memory that weights of this size take to run, with room for a context and the rest of the system.
pub fn memory_needed(weights: u64) -> u64 {
    weights.saturating_add(weights / 5).saturating_add(GIB)
}

/// A model on Hugging Face, pinned so that what arrives can be verified.
pub struct Import {
    pub name: &'static str,
    pub repository: &'static str,
    pub commit: &'static str,
    pub weights_bytes: u64,
    pub quantize: &'static str,
    /// What to expect of it, in plain words.
    pub strength: &'static str,
    config_sha256: &'static str,
    weights_sha256: &'static str,
}

static IMPORTS: [Import; 3] = [
    Import {
        name: "smollm2:135m",
        repository: "HuggingFaceTB/SmolLM2-135M-Instruct",
        commit: "12fd25f77366fa6b3b4b768ec3050bf629380bac",
        weights_bytes: 269_060_552,
        quantize: "q8_0",
        strength: "a toy: it shows that everything is connected, but most of its answers are wrong",
        config_sha256: "8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a",
        weights_sha256: "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
    },
    Import {
        name: "smollm2:360m",
        repository: "HuggingFaceTB/SmolLM2-360M-Instruct",
        commit: "a10cc1512eabd3dde888204e902eca88bddb4951",
        weights_bytes: 723_674_912,
        quantize: "q8_0",
        strength: "very weak: expect wrong answers and wrong commands often",
        config_sha256: "224f72354f10d617a359cc82ad15a3c96e866b9b2ffadb81997eeea9e88e22ee",
        weights_sha256: "e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e",
    },
    Import {
        name: "smollm2:1.7b",
        repository: "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        commit: "31b70e2e869a7173562077fd711b654946d38674",
        weights_bytes: 3_422_777_952,
        quantize: "q4_K_M",
        strength: "weak: it manages short questions and simple commands, and often fails at tasks of several steps",
        config_sha256: "994f50b16abb4ae00880baefe03c10260b5bd608d2bf586f7056ca05a534feea",
        weights_sha256: "f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8",
    },
];

impl Import {
    pub fn named(name: &str) -> Option<&'static Self> {
        IMPORTS.iter().find(|import| import.name.eq_ignore_ascii_case(name))
    }

    /// The largest whose unquantized weights fit, as they must while Ollama converts them.
    pub fn fitting(memory: u64) -> &'static Self {
        IMPORTS.iter().rfind(|import| memory_needed(import.weights_bytes) <= memory).unwrap_or(&IMPORTS[0])
    }

    /// Each file's name and SHA-256. The sizes share one tokenizer, whose digest is of the form that Ollama is given.
    pub fn files(&self) -> [(&'static str, &'static str); 6] {
        [
            ("config.json", self.config_sha256),
            ("generation_config.json", "87b916edaaab66b3899b9d0dd0752727dff6666686da0504d89ae0a6e055a013"),
            ("special_tokens_map.json", "2b7379f3ae813529281a5c602bc5a11c1d4e0a99107aaa597fe936c1e813ca52"),
            ("tokenizer_config.json", "4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df"),
            ("tokenizer.json", "2f42b5379f3e5dee112e3afa49b38fafaa8548ec5ae14f067d940439976d532b"),
            ("model.safetensors", self.weights_sha256),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_machine_that_reports_a_little_under_its_size_gets_the_model_for_that_size() {
        let picks = [4, 8, 16, 32]
            .map(|size| size * GIB * 95 / 100)
            .map(|memory| (recommended(memory), Import::fitting(memory).name));
        let expected = [
            ("qwen3.5:0.8b", "smollm2:360m"),
            ("qwen3.5:4b", "smollm2:1.7b"),
            ("qwen3.5:9b", "smollm2:1.7b"),
            ("gpt-oss:20b", "smollm2:1.7b"),
        ];
        assert_eq!(picks, expected);
    }
}
