const button = document.getElementById("print");
button?.addEventListener("click", () => print());
button?.removeAttribute("hidden");
