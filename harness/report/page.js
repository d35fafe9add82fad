// Filters the findings, and unfolds whatever a link points to.
"use strict";

function setUpFilter(form) {
  const groups = Array.from(document.querySelectorAll(".group"), (element) => ({
    element,
    count: element.querySelector(".count"),
    findings: Array.from(element.querySelectorAll(".finding")),
  }));
  const total = document.querySelectorAll(".finding").length;
  const choices = Array.from(form.querySelectorAll("select"));
  const texts = new Map();

  function textOf(finding) {
    if (!texts.has(finding)) texts.set(finding, finding.textContent.toLowerCase());
    return texts.get(finding);
  }

  function apply() {
    const words = form.elements.words.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = (finding) =>
      choices.every(({ name, value }) => !value || finding.dataset[name] === value) &&
      words.every((word) => textOf(finding).includes(word));
    let shown = 0;
    for (const { element, count, findings } of groups) {
      for (const finding of findings) finding.hidden = !matches(finding);
      const left = findings.filter((finding) => !finding.hidden).length;
      count.textContent = left.toLocaleString("en");
      element.hidden = left === 0;
      shown += left;
    }
    form.querySelector("output").value =
      `${shown.toLocaleString("en")} of ${total.toLocaleString("en")}`;
  }

  form.addEventListener("input", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("pageshow", apply); // By then the browser has restored the form's values.
  form.hidden = false;
}

function unfoldTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

const filter = document.getElementById("filter");
if (filter) setUpFilter(filter);
addEventListener("hashchange", unfoldTarget);
unfoldTarget();
