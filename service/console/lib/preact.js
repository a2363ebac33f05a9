// Preact, with htm's templates in place of JSX. A value in a template is always text, and never markup.
// htm drops the white space around a line break, so a space beside a tag or a value must not end a line.

import htm from "../vendor/htm.js";

export const { createContext, render } = window.preact;
export const { useContext, useEffect, useErrorBoundary, useId, useLayoutEffect, useRef, useState } = window.preactHooks;
export const html = htm.bind(window.preact.h);
