// In a file of its own, so that it is loaded only when a text looks as if it holds a secret.
export { lintSource } from "@secretlint/core";
export { rules } from "@secretlint/secretlint-rule-preset-recommend";
