"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const sections = [...document.querySelectorAll("section")];
const cards = [...document.querySelectorAll(".card")];
const inputOf = (element) => element.querySelector("input");
const offered = new Set([...byId("classes").options].map((option) => option.value));
const storageKey = `oneshot ${data.key}`;

// By the input's place: {label, byGroup}. A group's name never replaces a label of an input's own.
let work = {};

function withStorage(action) {
  try {
    action();
  } catch {
    byId("unsaved").hidden = false;
  }
}

function restore() {
  withStorage(() => (work = JSON.parse(localStorage.getItem(storageKey)) ?? {}));
  cards.forEach(show);
  for (const section of sections) {
    const kept = [...section.querySelectorAll(".card")].map((card) => work[card.dataset.place]);
    inputOf(section).value = kept.find((entry) => entry?.byGroup)?.label ?? "";
  }
  count();
}

function keep() {
  withStorage(() => localStorage.setItem(storageKey, JSON.stringify(work)));
  count();
}

function show(card) {
  const label = work[card.dataset.place]?.label ?? "";
  inputOf(card).value = label;
  card.classList.toggle("labelled", label !== "");
  if (label && !offered.has(label)) {
    offered.add(label);
    byId("classes").append(new Option(label, label));
  }
}

function count() {
  const done = document.querySelectorAll(".labelled").length;
  byId("progress").textContent = `${done.toLocaleString()} of ${cards.length.toLocaleString()} labelled`;
}

function labelCard(card, label) {
  work[card.dataset.place] = { label: label.trim(), byGroup: false };
  show(card);
  keep();
}

function labelGroup(section, label) {
  for (const card of section.querySelectorAll(".card:not([hidden])")) {
    if (work[card.dataset.place]?.byGroup !== false) {
      work[card.dataset.place] = { label: label.trim(), byGroup: true };
      show(card);
    }
  }
  inputOf(section).value = label.trim();
  keep();
}

const ownerOf = (control) => control.closest(".card, section");
const setLabel = (owner, text) => (owner.matches(".card") ? labelCard : labelGroup)(owner, text);

// With nothing typed and nothing suggested, this changes nothing.
function accept(owner) {
  const text = inputOf(owner).value.trim() || inputOf(owner).placeholder;
  if (text) setLabel(owner, text);
}

function focusAfter(owner) {
  const stops = [...document.querySelectorAll(owner.matches(".card") ? ".card" : "section")];
  const next = stops.slice(stops.indexOf(owner) + 1).find((stop) => !stop.hidden);
  (next ? inputOf(next) : byId("download")).focus();
  if (next) inputOf(next).select();
}

function filter() {
  const wanted = { all: ".card", waiting: ":not(.labelled)", unsure: ".unsure", novel: ".novel" };
  for (const card of cards) card.hidden = !card.matches(wanted[byId("filter").value]);
  for (const section of sections) section.hidden = !section.querySelector(".card:not([hidden])");
}

// The apostrophe keeps a spreadsheet from running a label as a formula. The command ignores it.
function cell(label) {
  const isFormula = /^\s*[-=+@]\s*\S/.test(label) && Number.isNaN(Number(label.replace(",", ".")));
  return `"${isFormula ? "'" : ""}${label.replaceAll('"', '""')}"`;
}

function download() {
  const lines = data.rows.flatMap(([place, before, rest]) => {
    const label = work[place]?.label || before;
    return label ? [`${cell(label)},${rest}`] : [];
  });
  if (lines.length === 0) {
    byId("progress").textContent = "Nothing is labelled yet, so there is nothing to download.";
    return;
  }
  const link = document.createElement("a");
  // With the byte-order mark, Excel knows that the file is UTF-8.
  link.href = URL.createObjectURL(new Blob(["\ufeff", data.header, ...lines], { type: "text/csv" }));
  link.download = data.file;
  link.click();
}

const main = document.querySelector("main");
main.addEventListener("keydown", (event) => {
  if (!event.target.matches("input") || event.isComposing) return;
  const owner = ownerOf(event.target);
  if (event.key === "Escape") setLabel(owner, "");
  if (event.key !== "Enter") return;
  accept(owner);
  focusAfter(owner);
});
main.addEventListener("click", (event) => {
  if (event.target.matches("button")) accept(ownerOf(event.target));
});
// Text is kept as it is typed, so that a reload in the middle of a label loses nothing.
main.addEventListener("input", (event) => {
  const card = event.target.closest(".card");
  if (!card) return;
  work[card.dataset.place] = { label: event.target.value.trim(), byGroup: false };
  keep();
});
main.addEventListener("focusout", (event) => {
  const card = event.target.closest(".card");
  if (card) show(card);
  count();
});
byId("filter").addEventListener("change", filter);
byId("jump")?.addEventListener("change", ({ target }) => {
  const top = sections[target.selectedIndex].getBoundingClientRect().top;
  window.scrollBy(0, top - document.querySelector("header").offsetHeight - 8);
});
byId("download").addEventListener("click", download);
// Another tab may have the same page open.
window.addEventListener("storage", (event) => event.key === storageKey && restore());
restore();
