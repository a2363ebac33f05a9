import js from "@eslint/js";
import globals from "globals";

// Text from users' files must stay text, so nothing may set markup.
const MARKUP_SINKS = "/^(innerHTML|outerHTML|insertAdjacentHTML|dangerouslySetInnerHTML)$/";

export default [
  { ignores: ["service/console/vendor/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-new-func": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-syntax": [
        "error",
        { selector: `Identifier[name=${MARKUP_SINKS}]`, message: "Render text with html`...`." },
        { selector: "TemplateElement[value.raw=/innerHTML/i]", message: "Render text with html`...`." },
      ],
    },
  },
];
