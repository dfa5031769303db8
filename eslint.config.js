import js from "@eslint/js";
import globals from "globals";

const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...MARKUP.map((property) => ({ property, message: "Users' names must stay text." })),
      ],
      "no-restricted-syntax": [
        "error",
        {
          selector:
            "ImportDefaultSpecifier, ImportNamespaceSpecifier, ImportExpression, " +
            "ExportDefaultDeclaration, ExportAllDeclaration, ExportSpecifier",
          message: "render/viewer/page.py inlines only named imports and exported declarations.",
        },
      ],
    },
  },
];
