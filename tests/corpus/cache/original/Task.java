interface Task extends Plain {
    void perform();
}
