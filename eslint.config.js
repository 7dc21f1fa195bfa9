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
      // The modules are joined into one by dropping the lines that start with `import`.
      "no-restricted-syntax": [
        "error",
        ...["ImportDefaultSpecifier", "ImportNamespaceSpecifier", "ExportDefaultDeclaration"],
      ],
    },
  },
  { files: ["tests/**", "xtask/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
