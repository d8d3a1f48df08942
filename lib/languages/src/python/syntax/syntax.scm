(interpolation) @code
((comment) @file_comment (#match? @file_comment "^#!|^#.*coding[:=]"))
(expression_statement (string) @docstring)
[(typed_parameter type: (_) @annotation) (typed_default_parameter type: (_) @annotation)
 (function_definition return_type: (_) @annotation)]
(type (string) @names_in_text)
(type (_ (string) @names_in_text))

(function_definition name: (_) @name body: (_) @body) @definition.function
(function_definition return_type: (_) body: (_) @body.typed)
(function_definition name: (_) @_name body: (_) @body.typed (#eq? @_name "__init__"))
(lambda body: (_) @body)
(class_definition name: (_) @name) @definition.type
(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript)] @base))
(type_alias_statement left: (type [(identifier) @name (generic_type (identifier) @name)])) @definition.type
(expression_statement (assignment left: (identifier) @name) @definition.variable)
(expression_statement
  (assignment left: (attribute object: (identifier) @_owner attribute: (_) @name) (#eq? @_owner "self")) @definition.variable)
(assignment left: (identifier) @definition.binding right: (assignment))
(assignment right: (assignment left: (identifier) @definition.binding))
(pattern_list (identifier) @definition.binding)
(tuple_pattern (identifier) @definition.binding)
((decorator) @overload (#match? @overload "overload$"))

[(import_statement) (import_from_statement) (future_import_statement)] @import
(import_from_statement module_name: (_) @import.module)
(import_statement name: (dotted_name) @item)
(import_from_statement name: (dotted_name) @item)
(future_import_statement name: (dotted_name) @item)
(aliased_import name: (_) @item.name alias: (_) @item.alias) @item
(wildcard_import) @wildcard
(if_statement condition: (_) @_test consequence: (_) @type_only (#match? @_test "TYPE_CHECKING$"))
((assignment left: (identifier) @_all right: (_) @names_in_text) @export_list (#eq? @_all "__all__"))
((augmented_assignment left: (identifier) @_all right: (_) @names_in_text) @export_list (#eq? @_all "__all__"))

(keyword_argument name: (_) @label)
(assignment left: (attribute object: (identifier) @_owner attribute: (_) @outliving) (#any-of? @_owner "self" "cls"))
(global_statement (identifier) @outliving @rebinding)
(augmented_assignment left: (identifier) @assigned)
(for_statement left: (identifier) @assigned)
(as_pattern_target (identifier) @assigned)
(named_expression name: (_) @assigned)

; Strings that are looked up as names.
((call function: (_) @_callee arguments: (_) @lookup) (#match? @_callee "(attr|patch|patch\\.object|fixtures?|fixturevalue)$"))
((assignment left: (identifier) @_list right: (_) @lookup) (#any-of? @_list "__all__" "__slots__"))
((call function: (_) @_callee arguments: (argument_list . (string (string_content) @dotted_name)))
  (#match? @_callee "(\\bpatch|patch\\.dict|patch\\.multiple|\\.setattr|\\.delattr|import_module|importorskip)$"))

(call function: (_) @effect)
(decorator [(identifier) (attribute)] @effect)

((identifier) @place (#eq? @place "__file__"))
((identifier) @module_state (#any-of? @module_state "__name__" "__package__" "__spec__" "globals"))
((binary_operator left: (_) @place.known operator: "/" right: (string . (string_start) . (string_content) @path . (string_end)))
  (#match? @place.known "^(pathlib\\.)?Path\\(__file__\\)(\\.resolve\\(\\)|\\.absolute\\(\\))?\\.parent$"))
((call function: (_) @_join arguments: (argument_list . (_) @place.known . (string . (string_start) . (string_content) @path . (string_end))))
  (#match? @_join "\\bjoin$")
  (#match? @place.known "^(os\\.path\\.)?dirname\\((__file__|(os\\.path\\.)?(abspath|realpath)\\(__file__\\))\\)$"))
