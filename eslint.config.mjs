import js from "@eslint/js";

const web = { DOMException: "readonly", Event: "readonly", EventTarget: "readonly", structuredClone: "readonly" };

export default [
  { ignores: ["build*/", ".*/"] },
  js.configs.recommended,
  { languageOptions: { globals: web }, rules: { eqeqeq: "error", "prefer-const": "error" } },
];
