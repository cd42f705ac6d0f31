// Keeps a person's place when the page is drawn again.

const FOCUSABLE = "a, button, input, select";

/** Whether drawing the page again would take away something that a person is in the middle of. */
export function isInterrupting() {
  const shell = document.querySelector(".shell");
  const selection = getSelection();
  const isTyping = [...(shell?.querySelectorAll("input") ?? [])].some((input) => input.value !== input.defaultValue);
  const isSelecting = selection?.isCollapsed === false && !document.querySelector("dialog[open]");
  return isTyping || isSelecting;
}

/** @param {Element} element */
const nameOf = (element) => element.getAttribute("href") ?? element.getAttribute("aria-label") ?? element.textContent;

/** Notes what has the focus, and gives a function that puts it there again in the new page. */
export function rememberFocus() {
  const focused = document.activeElement;
  if (!focused?.closest(".shell")) return () => {};
  const rows = () => [...document.querySelectorAll("[data-id]")].filter((row) => row instanceof HTMLElement);
  const row = rows().findLast((candidate) => candidate.contains(focused));
  const place = row ? rows().indexOf(row) : -1;

  return () => {
    const scope = row ? rows().find((fresh) => fresh.dataset.id === row.dataset.id) : document;
    const controls = [...(scope?.querySelectorAll(FOCUSABLE) ?? [])];
    const twin = controls.find((control) => nameOf(control) === nameOf(focused));
    // Where the button is gone, a row gets the focus and not its button, which a second Enter would press.
    const nearest = row && rows()[Math.min(place, rows().length - 1)];
    const target = twin ?? nearest ?? document.querySelector("main");
    if (target instanceof HTMLElement) target.focus({ preventScroll: true });
  };
}
