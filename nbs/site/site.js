// What Quarto's site lacks: maths without the web, a sidebar for the keyboard, and a search by words.

function drawMaths() {
  for (const span of document.querySelectorAll(".tex-inline, .tex-display")) {
    katex.render(span.textContent, span, { displayMode: span.className === "tex-display" });
  }
}

// A section's toggle is a link with no address, which a keyboard cannot reach.
function letKeysOpenSidebar() {
  for (const toggle of document.querySelectorAll("a.sidebar-item-text[data-bs-toggle]")) {
    toggle.tabIndex = 0;
    toggle.setAttribute("role", "button");
    toggle.addEventListener("keydown", (event) => {
      if (event.key === "Enter" || event.key === " ") {
        event.preventDefault();
        toggle.click();
      }
    });
  }
}

const FOLDER_WEIGHTS = { reference: 8, tutorials: 6, book: 6, results: 4 };
const ROMAN = { 1: "i", 2: "ii" };

function wordsOf(text) {
  return (text ?? "").toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];
}

// Stands in for Fuse, which looks for the query as one phrase. A section must have every word, and those
// that a reader is likely to want come before those on how the package is built.
class WordIndex {
  sections = [];

  add(item) {
    const heading = wordsOf(item.section || item.title);
    this.sections.push({ item, heading, title: wordsOf(item.title), text: wordsOf(item.text) });
  }

  search(query, { limit }) {
    const wanted = wordsOf(query);
    const found = [];
    for (const { item, heading, title, text } of this.sections) {
      let score = FOLDER_WEIGHTS[item.href.split("/")[0]] ?? 1;
      for (const word of wanted) {
        const matches = (other) => (word.length > 2 ? other.startsWith(word) : other === word || other === ROMAN[word]);
        const mentions = Math.min(text.filter(matches).length, 5);
        score *= 10 * heading.some(matches) + 2 * title.some(matches) + Math.sqrt(mentions);
      }
      if (wanted.length && score) found.push({ item: { ...item, text: excerpt(item.text, wanted[0]) }, score });
    }
    return found.sort((one, other) => other.score - one.score).slice(0, limit);
  }
}

// Quarto writes the excerpt into the page as HTML.
function excerpt(text, word) {
  const start = Math.max(0, text.toLowerCase().indexOf(word) - 60);
  return text.slice(start, start + 300).replaceAll("<", "&lt;");
}

document.addEventListener("DOMContentLoaded", () => {
  window.Fuse = WordIndex;
  letKeysOpenSidebar();
  drawMaths();
});
