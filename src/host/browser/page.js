// Runs in the page. The numbers of its elements hold from one reading to the next.
({
  read() {
    const elements = (window.odsElements = []);
    const labels = [];
    const controls = "a[href], button, input, select, textarea, summary, [onclick], [contenteditable=true], " +
      "[role=button], [role=link], [role=tab], [role=checkbox], [role=menuitem], [role=option]";
    const describe = (element) => {
      const kind = { A: "link", SELECT: "menu", TEXTAREA: "text", INPUT: element.type }[element.tagName] ?? "button";
      const isField = ["INPUT", "TEXTAREA", "SELECT"].includes(element.tagName);
      const name = element.ariaLabel || element.labels?.[0]?.innerText || (!isField && element.innerText) ||
        element.placeholder || element.title || element.querySelector("img")?.alt || element.name || "";
      let state = isField && kind !== "password" && element.value ? ` = ${element.value}` : "";
      if (["checkbox", "radio"].includes(kind)) state = element.checked ? " (on)" : " (off)";
      if (kind === "menu") state = ` = ${element.selectedOptions[0]?.text} (${[...element.options].map((option) => option.text).join(", ")})`;
      return `${kind} ${name}${state}`.replace(/\s+/g, " ").trim().slice(0, 200);
    };
    const walk = (node) => {
      if (node.nodeType === Node.TEXT_NODE) return node.data.replace(/\s+/g, " ");
      if (node.nodeType !== Node.ELEMENT_NODE) return "";
      const { display } = getComputedStyle(node);
      if (display !== "contents" && !node.checkVisibility({ visibilityProperty: true })) return "";
      const edge = display === "table-cell" ? " | " : display.startsWith("inline") ? "" : "\n";
      if (node.matches(controls) && !node.querySelector(controls)) {
        node.removeAttribute("target");
        labels.push(describe(node));
        return `${edge} [${elements.push(node)}: ${labels.at(-1)}] `;
      }
      const slotted = node.assignedNodes?.();
      const inner = [...(slotted?.length ? slotted : (node.shadowRoot ?? node).childNodes)].map(walk).join("");
      return edge + inner + (edge === "\n" ? edge : "");
    };
    const text = walk(document.body ?? document.documentElement).split("\n").map((line) => line.trim()).filter(Boolean);
    return { text: [document.title, location.href, "", ...text].join("\n").slice(0, 2e6), labels, url: location.href };
  },

  // Resolves when the page has loaded and stopped changing, or after three seconds.
  settle: () => new Promise((done) => {
    let timer;
    const wait = () => {
      clearTimeout(timer);
      timer = setTimeout(() => (document.readyState === "complete" ? done() : wait()), 200);
    };
    new MutationObserver(wait).observe(document, { subtree: true, childList: true, characterData: true });
    setTimeout(done, 3000);
    wait();
  }),

  element(number) {
    const element = window.odsElements?.[number - 1];
    if (!element?.isConnected) throw `the page has no element ${number} any more; read it again`;
    element.scrollIntoView({ block: "center", behavior: "instant" });
    return element;
  },

  centre(number) {
    const { x, y, width, height } = this.element(number).getClientRects()[0];
    return { x: x + width / 2, y: y + height / 2 };
  },

  // True if the text has yet to be typed. In a menu it names an option.
  focus(number, text) {
    const element = this.element(number);
    element.focus();
    if (element.tagName !== "SELECT") return element.select?.(), true;
    const option = [...element.options].find((option) => option.text.trim().toLowerCase() === text.trim().toLowerCase());
    if (!option) throw `the menu has no option ${text}`;
    option.selected = true;
    return element.dispatchEvent(new Event("change", { bubbles: true })), false;
  },
})
