// Choosing items by typing a part of their names. It follows WAI-ARIA's pattern for a combobox.

import { labelOf, matches } from "../lib/items.js";
import { html, useId, useRef, useState } from "../lib/preact.js";
import { Field } from "./inputs.js";

const MAX_SUGGESTIONS = 8;

/** An item that is spelled in full comes first, however rare it is. */
function suggest(items, chosen, text) {
  if (!text) return [];
  const found = items.filter(({ item, label }) => !chosen.includes(item) && matches(`${label} ${item}`, text));
  const isExact = ({ item, label }) => item === text || label.toLowerCase() === text.toLowerCase();
  return found.sort((a, b) => isExact(b) - isExact(a)).slice(0, MAX_SUGGESTIONS);
}

export function ItemPicker({ label, items, chosen, onChosen }) {
  const [text, setText] = useState("");
  const [active, setActive] = useState(0);
  const input = useRef();
  const listId = useId();
  const suggestions = suggest(items, chosen, text.trim());
  const isOpen = suggestions.length > 0;

  function type(newText) {
    setText(newText);
    setActive(0);
  }
  function add(item) {
    if (item && !chosen.includes(item)) onChosen([...chosen, item]);
    type("");
  }
  function drop(item) {
    onChosen(chosen.filter((each) => each !== item));
    input.current.focus(); // the button that had the focus is gone
  }
  function onKeyDown(event) {
    if (event.key === "ArrowDown") setActive(Math.min(active + 1, Math.max(suggestions.length - 1, 0)));
    else if (event.key === "ArrowUp") setActive(Math.max(active - 1, 0));
    else if (event.key === "Enter") add(suggestions[active]?.item ?? text.trim());
    else if (event.key === "Escape") type("");
    else return;
    event.preventDefault();
  }

  const option = ({ item, label: name }, position) => html`
    <li id="${listId}-${position}" role="option" aria-selected=${position === active} onClick=${() => add(item)}>
      ${name}${
        name !== item &&
        html`
          <small>${item}</small>
        `
      }
    </li>
  `;
  const chip = (item) => html`
    <button type="button" class="item" aria-label="Remove ${labelOf(items, item)}" onClick=${() => drop(item)}>
      ${labelOf(items, item)} ×
    </button>
  `;
  const control = (ids) => html`
    <div class="combobox">
      <input
        ...${ids}
        ref=${input}
        role="combobox"
        autocomplete="off"
        placeholder="Type a name"
        aria-autocomplete="list"
        aria-controls=${listId}
        aria-expanded=${isOpen}
        aria-activedescendant=${isOpen ? `${listId}-${active}` : null}
        value=${text}
        onInput=${(event) => type(event.target.value)}
        onKeyDown=${onKeyDown}
      />
      <ul
        id=${listId}
        role="listbox"
        aria-label="Matches"
        hidden=${!isOpen}
        onMouseDown=${(event) => event.preventDefault()}
      >
        ${suggestions.map(option)}
      </ul>
    </div>
    ${
      chosen.length > 0 &&
      html`
        <div>${chosen.map(chip)}</div>
      `
    }
  `;
  return html`
    <${Field} label=${label}>${control}<//>
  `;
}
