import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/target/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      // Names from profiled programs must stay text.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
  { files: ["crates/flame/viewer/**"], languageOptions: { globals: globals.browser } },
  {
    files: ["crates/flame/viewer/page/**"],
    rules: {
      // The page's modules are `data:` URLs, which no path can be relative to.
      "no-restricted-imports": ["error", { patterns: [{ regex: "^[./]", message: "Import it as #page/PATH." }] }],
    },
  },
  {
    files: ["tests/**", "xtask/**", "**/fixtures/**"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
