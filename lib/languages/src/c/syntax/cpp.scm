(raw_string_literal) @string
(class_specifier name: (type_identifier) @name body: (_)) @definition.type
(alias_declaration name: (_) @name) @definition.type
(namespace_definition name: (namespace_identifier) @name) @definition.module
(function_declarator declarator: (qualified_identifier name: (identifier) @name) @definition.function)
(function_declarator declarator: (qualified_identifier name: (qualified_identifier name: (identifier) @name)) @definition.function)
(reference_declarator [(identifier) (field_identifier)] @definition.variable)
(lambda_expression body: (_) @body)
(destructor_name) @destructor
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)
(field_declaration declarator: (function_declarator declarator: (_) @abstract) default_value: (_))
