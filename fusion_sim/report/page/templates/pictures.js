// The dark theme inverts a picture's lightness. That would turn a heat map's meaning round, so its
// panels are laid over the picture again in their own colours.
"use strict";

for (const frame of document.querySelectorAll(".picture .frame")) {
  const source = frame.querySelector("img").src;
  for (const panel of frame.querySelectorAll(".colour-scale")) panel.style.backgroundImage = `url("${source}")`;
  frame.classList.add("themed");
}
