# Calls that crash leak what they had made, so these do not run under the sanitizers.
ringcheck_test(features_test LABEL release SOURCES fairness_test.cpp nodes_test.cpp roles_test.cpp
               LIBRARIES ringcheck::checker nlohmann_json::nlohmann_json)
add_dependencies(features_test alternating-bit)
