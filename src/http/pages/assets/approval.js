// Takes a plugin's new key to its shop, and sends an approval only once, since each would make a key.

const button = document.querySelector("button");
addEventListener("submit", () => button?.toggleAttribute("disabled", true));
addEventListener("pageshow", () => button?.removeAttribute("disabled"));
document.forms.namedItem("hand-over")?.submit();
