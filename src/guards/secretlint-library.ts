// The build replaces this file with a bundle, so that an install needs neither package.
export { lintSource } from "@secretlint/core";
export { rules } from "@secretlint/secretlint-rule-preset-recommend";
