(comment) @comment
[(interpreted_string_literal) (raw_string_literal) (rune_literal)] @string
((comment) @directive (#match? @directive "^//go:|^// \\+build"))
((comment) @constraint @file_comment (#match? @constraint "^//go:build|^// \\+build"))
((comment) @embed (#match? @embed "^//go:(embed|generate) "))
(package_clause (package_identifier) @package)

[(function_declaration name: (_) @name) (method_declaration name: (_) @name) (method_elem name: (_) @name)] @definition.function
[(type_spec name: (_) @name) (type_alias name: (_) @name)] @definition.type
[(var_spec name: (identifier) @definition.variable) (const_spec name: (identifier) @definition.variable)
 (field_declaration name: (field_identifier) @definition.variable)]
(short_var_declaration left: (expression_list (identifier) @definition.binding))
[(function_declaration body: (_) @body @body.typed) (method_declaration body: (_) @body @body.typed)
 (func_literal body: (_) @body @body.typed)]
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @receiver)))
(field_declaration !name type: (_) @base)
(interface_type (type_elem . (_) @base .))

(import_declaration) @import
(import_spec name: (_)? @item.alias path: (_ (_) @item.name)) @item

((call_expression function: (_) @_callee arguments: (_) @lookup) (#match? @_callee "ByName$"))
[(type_assertion_expression type: (_) @asserted) (type_case type: (_) @asserted)]
(call_expression function: (_) @effect)
