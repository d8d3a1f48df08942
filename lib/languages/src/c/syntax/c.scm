(comment) @comment
[(string_literal) (char_literal) (system_lib_string)] @string
(preproc_arg) @unparsed
["#if" "#ifdef" "#ifndef" "#elif" "#else" "#endif" (preproc_directive)] @directive

[(preproc_def name: (_) @name) (preproc_function_def name: (_) @name)] @definition.macro
(function_declarator declarator: [(identifier) (field_identifier)] @definition.function)
[(declaration declarator: (identifier) @definition.variable)
 (field_declaration declarator: (field_identifier) @definition.variable)
 (init_declarator declarator: (identifier) @definition.variable)
 (pointer_declarator declarator: [(identifier) (field_identifier)] @definition.variable)
 (array_declarator declarator: [(identifier) (field_identifier)] @definition.variable)]
[(type_definition declarator: (type_identifier) @definition.type)
 (pointer_declarator declarator: (type_identifier) @definition.type)
 (array_declarator declarator: (type_identifier) @definition.type)
 (function_declarator declarator: (type_identifier) @definition.type)]
[(struct_specifier name: (type_identifier) @name body: (_)) (union_specifier name: (type_identifier) @name body: (_))
 (enum_specifier name: (type_identifier) @name body: (_))] @definition.type
(parameter_list) @undeclared
(enumerator name: (_) @name) @definition.variant
(enumerator value: (_) @number)
(enumerator_list) @numbered
(function_definition body: (_) @body)
((function_definition type: (_) @_result body: (_) @body.typed) (#not-eq? @_result "auto"))
(call_expression function: (_) @effect)

(preproc_include path: (_) @import.module) @import @wildcard
; In a list of values the grammar expects no directive, and leaves only its first token.
"#include" @include
((preproc_directive) @include (#match? @include "^#\\s*(include|include_next|import)$"))
