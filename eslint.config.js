import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "tests/clients/generated/"] },
  js.configs.recommended,
  { files: ["src/**/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["examples/**", "tests/**"], languageOptions: { globals: globals.node } },
];
